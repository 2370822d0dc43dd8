#!/usr/bin/env bash
# archive.sh BUILD FOLDER: packs the native binary, or the JVM build's folder, and prints the archive's path.
set -euo pipefail

checkout=$(dirname "$0")/..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/root

if [ -d "$1" ]; then
  variant=jvm
  install -D "$checkout/native/tidemark" "$root/bin/tidemark"
  mkdir "$root/lib"
  cp -r "$1"/{quarkus-run.jar,app,lib,quarkus} "$root/lib"
else
  variant=linux-$(uname -m)
  install -D "$1" "$root/bin/tidemark"
fi

mkdir -p "$root/share/bash-completion/completions" "$2"
"$root/bin/tidemark" completion >"$root/share/bash-completion/completions/tidemark"
cp -r "$checkout"/{*.md,docs,examples,k8s} "$root"

name=$("$root/bin/tidemark" --version | tr ' ' -)-$variant
mv "$root" "$work/$name"
tar --create --owner=0 --group=0 --numeric-owner --mode=go+rX --directory "$work" "$name" | gzip -1 >"$2/$name.tar.gz"
echo "$2/$name.tar.gz"
