# Installs the programs that ./dev needs, from conda-forge, on first use.

home=$(realpath --canonicalize-missing "${TIDEMARK_DEV_HOME:-.dev}")

fail() {
  echo "dev: $*" >&2
  exit 1
}

# needs PROGRAM ADVICE
needs() { command -v "$1" >/dev/null || fail "needs $1: $2"; }

# exclusively COMMAND...: one ./dev at a time installs, starts or stops things. Servers do not inherit the lock.
exclusively() {
  mkdir -p "$home"
  {
    flock 9
    "$@" 9>&-
  } 9>"$home/lock"
}

# conda_install FOLDER PACKAGE...
conda_install() {
  local prefix=$home/$1 client
  shift
  [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ] || return 0
  client=$(type -P micromamba || type -P mamba || type -P conda || echo "${MAMBA_EXE:-${CONDA_EXE:-}}")
  [ -n "$client" ] ||
    fail "needs micromamba, mamba or conda: see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  echo "Installing $*" >&2
  rm -rf "$prefix"
  "$client" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  echo "$*" >"$prefix/.packages"
}

use_tools() {
  [ "$(uname -sm)" = "Linux x86_64" ] || fail "runs on Linux x86-64 only; elsewhere, build with JDK 25 and: mvn package"
  exclusively conda_install tools openjdk=25 maven=3.9 postgresql=18 redis-server=8 curl
  export TIDEMARK_DEV_HOME=$home JAVA_HOME=$home/tools/lib/jvm PATH=$home/tools/bin:$PATH
  # This JDK has CA roots of its own; behind a company's proxy Maven needs the system's.
  local roots
  for roots in /etc/ssl/certs/java/cacerts /etc/pki/java/cacerts; do
    [ ! -r $roots ] || export MAVEN_OPTS="-Djavax.net.ssl.trustStore=$roots ${MAVEN_OPTS:-}"
  done
}

# What the tests of k8s/ and of the container image run.
use_deployment_tools() {
  exclusively conda_install kubernetes kubernetes-server=1.34 kubernetes-client=1.34 etcd
  exclusively conda_install bubblewrap bubblewrap
}

# PgBouncer is not on conda-forge. Debian's and Ubuntu's can be unpacked without root; elsewhere its test is skipped.
unpack_pgbouncer() (
  local prefix=$home/pgbouncer package
  local apt=(apt-get -qq -o "Dir::State::lists=$prefix/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= -o Debug::NoLocking=1)
  [ ! -x "$prefix/usr/sbin/pgbouncer" ] && command -v apt-get >/dev/null || return 0
  mkdir -p "$prefix/lists/partial" && cd "$prefix" && "${apt[@]}" update &&
    "${apt[@]}" download '^libevent-2\.1-7(t64)?$' '^libc-?ares2$' pgbouncer || return 0
  for package in *.deb; do dpkg -x "$package" .; done
  rm -rf ./*.deb lists
)

# The user's GraalVM or Mandrel, or else a toolchain of our own.
use_graalvm() {
  [ -z "${GRAALVM_HOME:-}" ] || return 0
  if command -v native-image >/dev/null; then return 0; fi
  export GRAALVM_HOME=$home/graalvm
  exclusively native/toolchain/install.sh "$GRAALVM_HOME"
}
