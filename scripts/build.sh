# The two builds of the program, and their archives.

build() {
  use_tools
  mvn -q package -Dmaven.test.skip
}

# build_native [MAVEN OPTION...]: takes minutes, so it is skipped when nothing that goes into the binary has changed.
build_native() {
  local stamp
  use_tools
  use_graalvm
  stamp=$({ echo "${GRAALVM_HOME:-} $*" && find pom.xml native/toolchain src/main -type f -print0 | sort -z | xargs -0 sha256sum; } | sha256sum)
  [ ! -x target/tidemark ] || [ "$(cat target/tidemark.stamp 2>/dev/null)" != "$stamp" ] || return 0
  mvn package -Dnative -Dmaven.test.skip "$@"
  mv target/tidemark-*-runner target/tidemark
  echo "$stamp" >target/tidemark.stamp
}

# package [jvm|native]
package() {
  local variants=("$@") variant
  [ $# -gt 0 ] || variants=(jvm native)
  for variant in "${variants[@]}"; do
    case $variant in
      jvm) build && scripts/archive.sh target/quarkus-app target/dist ;;
      native) build_native && scripts/archive.sh target/tidemark target/dist ;;
      *) fail "no such build: $variant" ;;
    esac
  done
}
