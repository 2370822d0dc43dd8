package io.tidemark.cli;

import io.tidemark.run.engine.Control;
import io.tidemark.run.engine.Status;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/** The commands that act on a job from any process, and print how it stands afterwards. */
abstract class ControlCommands extends Subcommand {
    @Parameters(paramLabel = "JOB")
    String name;

    abstract void act(Control control);

    @Override
    final int run(Services services) {
        act(services.control());
        Status status = services.statuses().of(name);
        print(status, () -> Texts.summary(status));
        return Exit.OK;
    }

    @Command(name = "pause", description = "Stop a job after the step in hand, and hold its schedule.")
    static final class Pause extends ControlCommands {
        @Override
        void act(Control control) {
            control.pause(name);
        }
    }

    @Command(name = "resume", description = "Let a paused job go on, under serve or with the next run.")
    static final class Resume extends ControlCommands {
        @Override
        void act(Control control) {
            control.resume(name);
        }
    }

    @Command(
            name = "cancel",
            description = "Roll back an unfinished run: clear its flag and drop what it created for itself.")
    static final class Cancel extends ControlCommands {
        @Override
        void act(Control control) {
            control.cancel(name);
        }
    }
}
