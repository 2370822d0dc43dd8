package io.tidemark.ship;

import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaMethodCall;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A native build computes static fields, which would then describe the machine that built it. */
class StaticFieldsTest {
    private static final Path OPTIONS =
            Path.of("src/main/resources/META-INF/native-image/io.tidemark/tidemark/native-image.properties");
    private static final String ABOUT_THE_PROCESS =
            "(java\\.lang\\.(Runtime|System|ProcessHandle)|java\\.net\\.InetAddress)\\..*"
                    + "|.*\\.(now|randomUUID|systemDefault|Setting\\.value|Setting\\.required)\\(.*";

    @Test
    void aClassThatAsksAboutItsProcessIsInitializedAtRunTime() throws IOException {
        List<String> asking = new ClassFileImporter()
                .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS).importPackages("io.tidemark").stream()
                        .flatMap(type -> type.getStaticInitializer().stream())
                        .flatMap(initializer -> initializer.getMethodCallsFromSelf().stream())
                        .filter(call -> !call.isDeclaredInLambda()
                                && call.getTarget().getFullName().matches(ABOUT_THE_PROCESS))
                        .map(JavaMethodCall::getOriginOwner)
                        .map(type -> type.getName())
                        .toList();

        assertThat(Files.readString(OPTIONS).split("[=,\\s]+")).containsAll(asking);
    }
}
