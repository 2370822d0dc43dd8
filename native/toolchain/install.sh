#!/usr/bin/env bash
# Assembles a GraalVM 25 native-image toolchain (Linux x86-64, glibc) from registry packages.
#
#   JAVA_HOME=<a JDK 25> install.sh DIR
#   GRAALVM_HOME=DIR mvn package -Dnative
#
# For machines with no GraalVM or Mandrel. docs/development.md lists its limits.
set -euo pipefail

svm=25.0.2 # the builder refuses a JDK update older than itself
suite=trixie # a Debian release that has the openjdk-25 source package
sources=$(cd "$(dirname "$0")" && pwd)
home=$(mkdir -p "${1:?usage: install.sh DIR}" && cd "$1" && pwd)
jdk=$(cd "${JAVA_HOME:?set JAVA_HOME to a JDK 25}" && pwd)
grep -q '^JAVA_VERSION="25[."]' "$jdk/release" || { echo "JAVA_HOME is not a JDK 25" >&2; exit 1; }
[ ! "$jdk" -ef "$home" ] || { echo "DIR must differ from JAVA_HOME" >&2; exit 1; }

stamp=$({ cat "$sources"/* "$jdk/release"; echo "$jdk $home"; } | sha256sum)
[ "$(cat "$home/.native-toolchain" 2>/dev/null)" != "$stamp" ] || exit 0
if ! hash apt-get gcc ar nm unzip xz || ! gcc -E -include zlib.h -x c /dev/null >/dev/null; then
  echo "Set GRAALVM_HOME to a GraalVM or Mandrel 25, or on Debian: apt-get install gcc binutils zlib1g-dev unzip xz-utils" >&2
  exit 1
fi
echo "Assembling a native-image toolchain" >&2
[ -e "$home/.native-toolchain" ] || [ -z "$(ls -A "$home")" ] || { echo "$home holds other files" >&2; exit 1; }
: > "$home/.native-toolchain"
lib=$home/lib/svm
rm -rf "$lib"
cp -a --remove-destination "$jdk/." "$home" # the builder looks for parts of itself inside its JDK
mkdir -p "$lib"/{builder/lib,compiler,launcher,c/include}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp "$sources"/{helper.c,jvm.c,Launcher.java} .

# 1. The image builder and the Graal compiler.
cat > pom.xml <<XML
<project><modelVersion>4.0.0</modelVersion><groupId>x</groupId><artifactId>x</artifactId><version>1</version>
<dependencies><dependency><groupId>org.graalvm.nativeimage</groupId><artifactId>svm</artifactId>
<version>$svm</version></dependency></dependencies></project>
XML
mvn -B -q org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory="$lib/builder"
mv "$lib/builder/compiler-$svm.jar" "$lib/compiler/"

# 2. The JDK's C sources. apt gets private lists, so the system's configuration stays as it is.
mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -E '/debian/?$' | sed -n 1p)
mkdir -p apt/lists/partial
echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" > apt/sources.list
apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/apt/sources.list" -o "Dir::Etc::SourceParts=$work/none"
  -o "Dir::State::Lists=$work/apt/lists" -o "Dir::Cache=$work/apt" -o "APT::Sandbox::User=$(id -un)")
"${apt[@]}" update
"${apt[@]}" source --download-only openjdk-25 > /dev/null
tar xf openjdk-25_*.orig.tar.xz --strip-components=1 --wildcards '*/src/hotspot/*/include' \
  '*/src/java.base/*/native' '*/src/jdk.net/*/native' '*/src/j*.management/*/native' \
  '*/src/java.prefs/*/native' '*/src/jdk.security.auth/*/native'

# JNI headers come from JAVA_HOME's own classes, so a changed signature stops the compile.
for module in java.base jdk.net jdk.management java.prefs jdk.security.auth; do
  unzip -q "$jdk/lib/src.zip" "$module/*" -x '*/module-info.java' -d java
  grep -rlE '^[a-z ]*\bnative |@Native' "java/$module" > files
  "$jdk/bin/javac" -nowarn -implicit:none --patch-module "$module=java/$module" -h jni -d classes @files > log 2>&1 ||
    { cat log >&2; exit 1; }
done

# 3. The JDK's static libraries, which no JDK package ships.
flags=(-O2 -fPIC -ffunction-sections -fdata-sections -fno-strict-aliasing -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64
  -DLINUX -D_LP64 -D_LITTLE_ENDIAN -DNDEBUG -DSTATIC_BUILD '-DARCHPROPNAME="amd64"' "-I$work/jni" "-I$jdk/include")
for part in VERSION_FEATURE=25 VERSION_INTERIM=0 VERSION_UPDATE=0 VERSION_PATCH=0 VERSION_BUILD=0 \
  'VERSION_STRING="25"' 'VERSION_SPECIFICATION="25"'; do flags+=("-D$part"); done
# JDK 25.0.2 lacks these constants, which later sources use; later JDKs' headers redefine them.
for stream in IN OUT ERR; do flags+=("-Djava_io_Console_TTY_STD${stream}_MASK=0"); done
while read -r dir; do flags+=("-I$work/$dir"); done < <(find src/hotspot/{share,os/posix}/include \
  src/java.base/{linux,unix,share}/native src/java.management/share/native -type d -not -path '*/zlib*')
archive() { # archive NAME MODULE: the most specific of two files with the same name wins
  local files
  files=$(find "$work/src/$2"/{linux,unix,share}/native/"lib$1" -name '*.c' -not -path '*/zlib/*' 2>/dev/null || true)
  mkdir "obj-$1"
  (cd "obj-$1" && awk -F/ '!seen[$NF]++' <<< "$files" |
    xargs -n4 -P"$(nproc)" gcc -c -w "${flags[@]}" "-DLIBRARY_NAME=$1" "-I$work/src/$2/share/native/lib$1")
  ar rcs "$lib/c/lib$1.a" "obj-$1"/*.o
}
for name in java net nio zip; do archive $name java.base; done
archive extnet jdk.net
archive management_ext jdk.management
archive prefs java.prefs
archive jaas jdk.security.auth

# 4. The C functions that the builder's runtime calls. Their names are fixed by its Java classes.
for cpu in AMD64 AArch64 RISCV64; do
  { echo 'typedef struct {'
    "$jdk/bin/javap" -cp "$lib/builder/svm-$svm.jar" "com.oracle.svm.core.${cpu,,}.${cpu}LibCHelper\$CPUFeatures" |
      sed -nE 's/.* boolean (f\w+)\(.*/  char \1;/p'
    echo '} CPUFeatures;'; } > "$lib/c/include/${cpu,,}cpufeatures.h"
done
cat > "$lib/c/include/svm_locale.h" <<'C'
#define SVM_LOCALE_INITIALIZATION_SUCCEEDED 0
#define SVM_LOCALE_INITIALIZATION_OUT_OF_MEMORY 1
typedef struct {
  char *display_language, *display_script, *display_country, *display_variant;
  char *format_language, *format_script, *format_country, *format_variant;
} svm_locale_props_t;
C
# The JDK's libraries mention many more JVM functions. Each stops the process with its name if called.
for name in $(nm -u "$lib"/c/*.a | grep -oE '\bJVM_\w+' | sort -u); do
  grep -q "[ *]$name(" jvm.c || echo "void $name(void) { fputs(\"$name is not implemented\\n\", stderr); abort(); }"
done > stubs.c
cat stubs.c >> jvm.c
gcc -c -O2 -fPIC -ffunction-sections -D_GNU_SOURCE -I"$lib/c/include" helper.c jvm.c
ar rcs "$lib/c/liblibchelper.a" helper.o
ar rcs "$lib/c/libjvm.a" jvm.o
gcc -shared -fPIC -x c - -o "$lib/builder/lib/libreporterchelper.so" <<'C'
#include <sys/resource.h>
int Java_com_oracle_svm_hosted_ProgressReporterCHelper_getTerminalWindowColumns0(void) { return 120; }
long Java_com_oracle_svm_hosted_ProgressReporterCHelper_getPeakRSS0(void) {
  struct rusage usage;
  return getrusage(RUSAGE_SELF, &usage) ? -1 : usage.ru_maxrss * 1024;
}
C

# The sources may be a later update than JAVA_HOME: name any native method that they lack.
methods() { nm --defined-only "$@" | grep -oE '\bJava_\w+' | sort -u; }
comm -23 <(methods -D "$jdk"/lib/lib{java,net,nio,zip,extnet}.so) <(methods "$lib"/c/*.a) | sed 's/^/warning: no /' >&2

# 5. The native-image command: turns public options and the jars' metadata into builder options.
"$jdk/bin/javac" -d "$lib/launcher" Launcher.java
printf '#!/usr/bin/env bash\nLC_ALL=C.UTF-8 exec %q -Dlib=%q -Dsvm=%s -cp %q Launcher "$@"\n' \
  "$home/bin/java" "$lib" "$svm" "$lib/launcher" > "$home/bin/native-image"
chmod +x "$home/bin/native-image"
echo "$stamp" > "$home/.native-toolchain"
