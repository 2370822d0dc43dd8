package io.tidemark.graal;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.graalvm.nativeimage.hosted.Feature;
import org.graalvm.nativeimage.hosted.RuntimeReflection;

/** Runs in the native build, and opens every record and enum of ours to reflection, as Jackson and Qute need. */
public final class Reflection implements Feature {
    @Override
    public void beforeAnalysis(BeforeAnalysisAccess access) {
        for (String name : ourClasses()) {
            Class<?> type = access.findClassByName(name);
            if (type != null && (type.isRecord() || type.isEnum())) {
                open(type);
            }
        }
    }

    private static void open(Class<?> type) {
        RuntimeReflection.register(type, type.arrayType());
        RuntimeReflection.register(type.getDeclaredConstructors());
        RuntimeReflection.register(type.getDeclaredMethods());
        RuntimeReflection.register(type.getMethods());
        RuntimeReflection.register(type.getDeclaredFields());
        RuntimeReflection.registerAllRecordComponents(type);
    }

    private static List<String> ourClasses() {
        try (ZipFile jar = new ZipFile(ourJar().toFile())) {
            return jar.stream()
                    .map(ZipEntry::getName)
                    .filter(name -> name.startsWith("io/tidemark/") && name.endsWith(".class"))
                    .map(name -> name.replaceFirst("\\.class$", "").replace('/', '.'))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Path ourJar() {
        try {
            return Path.of(Reflection.class
                    .getProtectionDomain()
                    .getCodeSource()
                    .getLocation()
                    .toURI());
        } catch (URISyntaxException e) {
            throw new IllegalStateException(e);
        }
    }
}
