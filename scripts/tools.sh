# Installs the programs that ./dev needs, from conda-forge, on first use.

home=${TIDEMARK_DEV_HOME:-$PWD/.dev}

fail() {
  echo "dev: $*" >&2
  exit 1
}

# conda_install FOLDER PACKAGE...
conda_install() {
  local prefix=$home/$1 client
  shift
  [ "$(cat "$prefix/.packages" 2>/dev/null)" != "$*" ] || return 0
  client=$(command -v micromamba || command -v mamba || command -v conda) ||
    fail "needs micromamba, mamba or conda: see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
  echo "Installing $*" >&2
  rm -rf "$prefix"
  "$client" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@" >&2
  echo "$*" >"$prefix/.packages"
}

use_tools() {
  conda_install tools openjdk=25 maven=3.9 postgresql=18 redis-server=8 curl
  export TIDEMARK_DEV_HOME=$home JAVA_HOME=$home/tools/lib/jvm PATH=$home/tools/bin:$PATH
  # This JDK has CA roots of its own; behind a company's proxy Maven needs the system's.
  local roots
  for roots in /etc/ssl/certs/java/cacerts /etc/pki/java/cacerts; do
    [ ! -r $roots ] || export MAVEN_OPTS="-Djavax.net.ssl.trustStore=$roots ${MAVEN_OPTS:-}"
  done
}
