#!/usr/bin/env bash
# rootfs.sh BINARY FOLDER: lays out the container image: the binary, the libraries that it links, CA roots and a user.
set -euo pipefail

root=$2
install -D "$1" "$root/usr/bin/tidemark"
for library in $(ldd "$1" | grep -oE '/\S+'); do
  install -D "$library" "$root$library"
done
install -D --mode=644 /etc/ssl/certs/ca-certificates.crt "$root/etc/ssl/certs/ca-certificates.crt"
install -d --mode=1777 "$root/tmp"
install -d "$root/etc/tidemark"
echo 'tidemark:x:65532:65532::/tmp:' >"$root/etc/passwd"
echo 'tidemark:x:65532:' >"$root/etc/group"
