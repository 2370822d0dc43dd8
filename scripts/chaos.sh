#!/usr/bin/env bash
# ./dev chaos [-Dfaults=N] [-Dseed=N]: the fault campaign, against the native binary and on servers of its own.
set -euo pipefail

mvn -q test-compile failsafe:integration-test failsafe:verify -Dit.test=ChaosIT -Dtidemark.binary=target/tidemark \
  -Dfaults=500 -Dseed=$RANDOM "$@"
