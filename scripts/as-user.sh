#!/usr/bin/env bash
# as-user.sh COMMAND...: runs a program that refuses to run as root, such as PostgreSQL.
# It can still reach root's files, also below a folder of mode 0700.
set -eu

[ "$(id -u)" = 0 ] || exec "$@"

namespace=(unshare --user --map-user=65534 --map-group=65534)
if "${namespace[@]}" true 2>/dev/null; then exec "${namespace[@]}" "$@"; fi

# Docker gives a container no user namespaces.
exec setpriv --reuid=65534 --regid=65534 --clear-groups \
  --securebits=+no_setuid_fixup --inh-caps=+dac_override --ambient-caps=+dac_override "$@"
