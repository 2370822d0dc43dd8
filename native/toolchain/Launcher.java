import java.lang.module.*;
import java.nio.file.*;
import java.util.*;
import java.util.jar.*;
import java.util.regex.*;
import java.util.stream.*;

/** The native-image command: turns public options and the jars' metadata into options of the builder. */
public class Launcher {
  static final Map<String, String> VALUED = table("""
      --features Features  --link-at-build-time LinkAtBuildTime  --link-at-build-time-paths LinkAtBuildTimePaths
      --enable-monitoring EnableMonitoringFeatures  --enable-url-protocols EnableURLProtocols  --color Color
      --add-exports AddExports  --add-opens AddOpens  --add-reads AddReads  --enable-native-access EnableNativeAccess
      --parallelism NumberOfThreads  --native-compiler-options CCompilerOption  -march MicroArchitecture
      --trace-object-instantiation TraceObjectInstantiation  -o Name""");
  static final Map<String, String> FIXED = table("""
      --no-fallback FallbackThreshold=0  --enable-http EnableURLProtocols=http  --enable-https EnableURLProtocols=https
      -g GenerateDebugInfo=2  --gc=serial SupportedGCs=serial""");
  static final Map<String, String> METADATA = table("""
      reachability-metadata.json ReachabilityMetadataResources  reflect-config.json ReflectionConfigurationResources
      resource-config.json ResourceConfigurationResources  jni-config.json JNIConfigurationResources
      proxy-config.json DynamicProxyConfigurationResources  serialization-config.json SerializationConfigurationResources""");
  static final Set<String> IGNORED = Set.of("--install-exit-handlers", "--allow-incomplete-classpath", "--verbose",
      "--report-unsupported-elements-at-runtime", "--enable-all-security-services", "--strict-image-heap");
  static final Set<String> TWO_WORDS = Set.of("-o", "-cp", "-jar", "--add-exports", "--add-opens", "--add-reads", "--add-modules");
  static final List<String> jvm = new ArrayList<>(), options = new ArrayList<>(), words = new ArrayList<>();
  static final List<Pattern[]> excluded = new ArrayList<>();
  static final Set<Path> classPath = new LinkedHashSet<>();
  static String main;

  public static void main(String[] args) throws Exception {
    Path lib = Path.of(System.getProperty("lib"));
    String version = System.getProperty("svm");
    if (List.of(args).contains("--version")) {
      System.out.printf("native-image %s %s%nOpenJDK Runtime Environment GraalVM CE %s+0 (build %s)%n"
          + "OpenJDK 64-Bit Server VM GraalVM CE %3$s+0 (build %4$s, mixed mode)%n",
          System.getProperty("java.version"), System.getProperty("java.version.date"), version, Runtime.version());
      return;
    }
    parse(List.of(args), "user");
    List<String> explicit = List.copyOf(options);
    options.clear();
    for (Path entry : classPath) readMetadata(entry);
    options.addAll(explicit);
    if (main == null && !words.isEmpty()) main = words.removeFirst();
    if (main == null) fail("usage: native-image [options] (-jar FILE | -cp PATH CLASS) [NAME]");

    List<String> command = new ArrayList<>(List.of("-XX:+UseParallelGC", "-XX:MaxRAMPercentage=60", "-XX:GCTimeRatio=9",
        "-XX:+UseTransparentHugePages", "-Xss10m", "-Xshare:off",
        "-XX:+UnlockExperimentalVMOptions", "-XX:+EnableJVMCI", "-XX:-UseJVMCICompiler",
        "-Djava.system.class.loader=com.oracle.svm.hosted.NativeImageSystemClassLoader", "-Djava.awt.headless=true",
        "-Dorg.graalvm.version=" + version, "-Dorg.graalvm.vendorversion=GraalVM CE " + version + "+0",
        "-Dorg.graalvm.nativeimage.imagecode=buildtime", "-Dcom.oracle.graalvm.isaot=true",
        "-Djdk.internal.lambda.disableEagerInitialization=true",
        "-Djava.lang.invoke.MethodHandle.DONT_INLINE_THRESHOLD=-1", "-Djava.lang.invoke.MethodHandle.PROFILE_GWT=false",
        "--add-modules=ALL-DEFAULT,ALL-MODULE-PATH", "--enable-native-access=org.graalvm.nativeimage.builder",
        "--module-path=" + lib.resolve("builder"), "--upgrade-module-path=" + lib.resolve("compiler")));
    String readers = ModuleFinder.of(lib.resolve("builder"), lib.resolve("compiler")).findAll().stream()
        .map(module -> module.descriptor().name()).sorted().collect(Collectors.joining(","));
    for (String module : List.of("java.base", "java.management", "jdk.management", "jdk.jfr", "jdk.internal.vm.ci"))
      for (String name : new TreeSet<>(ModuleFinder.ofSystem().find(module).orElseThrow().descriptor().packages()))
        command.add("--add-exports=" + module + "/" + name + "=" + readers);
    command.addAll(jvm);
    command.addAll(List.of("--module", "org.graalvm.nativeimage.builder/com.oracle.svm.hosted.NativeImageGeneratorRunner",
        "-imagecp", classPath.stream().map(Path::toString).collect(Collectors.joining(":")),
        "-H:CLibraryPath@driver=" + lib.resolve("c"), "-H:Path@driver=" + Path.of("").toAbsolutePath(),
        "-H:Class@driver=" + main, "-H:Name@driver=" + (words.isEmpty() ? main.toLowerCase() : words.getFirst()),
        "-H:FallbackThreshold@driver=0", "-H:ImageBuildID@driver=" + UUID.randomUUID()));
    command.addAll(options);
    // These three need parts of GraalVM that are not published as packages.
    for (String off : List.of("ForeignAPISupport", "UseContainerSupport", "UseSystemLocale")) command.add("-H:-" + off + "@driver");

    Path file = Files.createTempFile("native-image", ".args");
    file.toFile().deleteOnExit();
    Files.write(file, command.stream().map(arg -> '"' + arg.replace("\\", "\\\\").replace("\"", "\\\"") + '"').toList());
    Process builder = new ProcessBuilder(System.getProperty("java.home") + "/bin/java", "@" + file).inheritIO().start();
    Runtime.getRuntime().addShutdownHook(new Thread(builder::destroy));
    System.exit(builder.waitFor());
  }

  static void parse(List<String> args, String origin) throws Exception {
    for (Iterator<String> rest = args.iterator(); rest.hasNext(); ) {
      String arg = rest.next();
      if (TWO_WORDS.contains(arg)) arg += "=" + rest.next();
      String[] pair = arg.split("=", 2);
      String key = pair[0], value = pair.length > 1 ? pair[1] : "";
      if (IGNORED.contains(key) || arg.isEmpty()) continue;
      if (arg.startsWith("-J")) jvm.add(arg.substring(2));
      else if (arg.startsWith("-D")) jvm.add(arg);
      else if (key.equals("--add-modules")) jvm.addAll(List.of(arg, "-Dorg.graalvm.nativeimage.module.addmods=" + value));
      else if (arg.matches("-[HR]:.*")) options.add(key + "@" + origin + arg.substring(key.length()));
      else if (arg.startsWith("-O")) add("Optimize=" + arg.substring(2), origin);
      else if (FIXED.containsKey(arg)) add(FIXED.get(arg), origin);
      else if (VALUED.containsKey(key)) add(VALUED.get(key) + "=" + value, origin);
      else if (key.matches("--initialize-at-(run|build)-time"))
        for (String name : value.split(","))
          add("ClassInitialization=" + name + (key.contains("run") ? ":run_time" : ":build_time"), origin);
      else if (key.equals("--exclude-config"))
        excluded.add(new Pattern[] {Pattern.compile(rest.next()), Pattern.compile(rest.next())});
      else if (key.equals("-cp")) for (String entry : value.split(":")) classPath.add(Path.of(entry).toRealPath());
      else if (key.equals("-jar")) readManifest(Path.of(value).toRealPath());
      else if (arg.startsWith("-")) fail("unsupported option " + arg + " from " + origin + "; use its -H: form");
      else words.add(arg);
    }
  }

  static void readManifest(Path jar) throws Exception {
    classPath.add(jar);
    try (JarFile file = new JarFile(jar.toFile())) {
      Attributes manifest = file.getManifest().getMainAttributes();
      main = manifest.getValue("Main-Class");
      for (String key : List.of("Add-Opens", "Add-Exports"))
        for (String target : Objects.toString(manifest.getValue(key), "").split(" "))
          if (!target.isEmpty()) add(key.replace("-", "") + "=" + target + "=ALL-UNNAMED", "user");
      for (String entry : Objects.toString(manifest.getValue("Class-Path"), "").split(" "))
        if (!entry.isEmpty()) classPath.add(Path.of(jar.toUri().resolve(entry)));
    }
  }

  static void readMetadata(Path entry) throws Exception {
    try (FileSystem zip = Files.isDirectory(entry) ? null : FileSystems.newFileSystem(entry)) {
      Path root = zip == null ? entry : zip.getPath("/"), folder = root.resolve("META-INF/native-image");
      if (!Files.isDirectory(folder)) return;
      for (Path file : Files.walk(folder).sorted().toList()) {
        String name = file.getFileName().toString(), resource = root.relativize(file).toString();
        if (excluded.stream().anyMatch(rule -> rule[0].matcher(entry.toString()).find() && rule[1].matcher("/" + resource).find()))
          continue;
        if (METADATA.containsKey(name)) add(METADATA.get(name) + "=" + resource, file.toUri().toString());
        if (name.equals("native-image.properties")) {
          Properties properties = new Properties();
          properties.load(new java.io.StringReader(Files.readString(file)));
          String args = properties.getProperty("Args", "").replace("${.}", root.relativize(file.getParent()).toString());
          parse(List.of(args.split("\\s+")), file.toUri().toString());
          jvm.addAll(List.of(properties.getProperty("JavaArgs", "").split("\\s+")));
          jvm.removeIf(String::isEmpty);
        }
      }
    }
  }

  static void add(String option, String origin) {
    int at = option.indexOf('=');
    options.add("-H:" + option.substring(0, at) + "@" + origin + "+api" + option.substring(at));
  }

  static Map<String, String> table(String text) {
    Map<String, String> map = new HashMap<>();
    for (Scanner scanner = new Scanner(text); scanner.hasNext(); ) map.put(scanner.next(), scanner.next());
    return map;
  }

  static void fail(String message) {
    System.err.println("native-image: " + message);
    System.exit(2);
  }
}
