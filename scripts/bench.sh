#!/usr/bin/env bash
# ./dev bench [NAME] [-Drows=N] [-Drounds=N]: times Tidemark beside the alternatives, on the servers of ./dev up.
# It times target/tidemark where ./dev native has built it, and the JVM build otherwise.
set -euo pipefail

name='*' binary=()
[[ ${1:--} == -* ]] || { name=${1^} && shift; }
[ ! -x target/tidemark ] || binary=(-Dtidemark.binary=target/tidemark)
mvn -q test-compile failsafe:integration-test failsafe:verify -Dit.test="${name}Bench" -Dtidemark.bench=true -Dit.classes=1 "${binary[@]}" "$@"
