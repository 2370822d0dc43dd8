package io.tidemark;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final List<String> KINDS = List.of("backfill", "sync", "rebuild", "totals", "copy", "webhook");

    /** Top to bottom. */
    private static final List<List<String>> LAYERS = List.of(
            List.of("cli", "web", "graal"),
            KINDS,
            List.of("transfer"),
            List.of("run"),
            List.of("postgres", "clickhouse", "mongo", "redis"),
            List.of("base"));

    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
            .importPackages("io.tidemark");

    @Test
    void importsPointDownAndNeverSideways() {
        for (int layer = 0; layer < LAYERS.size(); layer++) {
            for (String name : LAYERS.get(layer)) {
                Stream<String> forbidden = LAYERS.subList(0, layer + 1).stream()
                        .flatMap(List::stream)
                        .filter(other -> !other.equals(name));
                noClasses()
                        .that()
                        .resideInAnyPackage(packages(Stream.of(name)))
                        .should()
                        .dependOnClassesThat()
                        .resideInAnyPackage(packages(forbidden))
                        .allowEmptyShould(true)
                        .check(PRODUCT);
            }
        }
    }

    @Test
    void everyPackageHasItsPlace() {
        classes()
                .should()
                .resideInAnyPackage(packages(LAYERS.stream().flatMap(List::stream)))
                .check(PRODUCT);
    }

    @Test
    void kindsKnowTheRunnerOnlyByItsContract() {
        noClasses()
                .that()
                .resideInAnyPackage(packages(Stream.concat(KINDS.stream(), Stream.of("transfer"))))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.tidemark.run.engine", "io.tidemark.run.ledger", "io.tidemark.run.jobfile")
                .check(PRODUCT);
    }

    @Test
    void theRunnersPartsFormNoCycle() {
        slices().matching("io.tidemark.run.(*)").should().beFreeOfCycles().check(PRODUCT);
    }

    private static String[] packages(Stream<String> names) {
        return names.map(name -> "io.tidemark." + name + "..").toArray(String[]::new);
    }
}
