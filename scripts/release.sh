#!/usr/bin/env bash
# Builds the release archives, with their checksums, in dist/. Needs Go, git, tar, zip and shasum.
#
#   scripts/release.sh                  # Linux, macOS and Windows, on amd64 and arm64
#   scripts/release.sh linux/amd64
set -euo pipefail
cd "$(dirname "$0")/.."
version=$(git describe --tags --always --dirty)
(($#)) || set -- {linux,darwin,windows}/{amd64,arm64}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p dist
dist=$PWD/dist
export CGO_ENABLED=0 GOOS GOARCH

# Prints the licence of Go, of each module that is linked in, and of the HEIC and AVIF decoders.
licences() {
  {
    echo "Go $(go env GOROOT)"
    go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/cnn | sort -u
  } | while read -r module folder; do
    printf '\n==== %s ====\n\n' "$module"
    find "$folder/" -maxdepth 1 -type f \( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) -exec cat {} +
  done
  for file in data/heif/lib/LICENSE.*; do
    printf '\n==== %s ====\n\n' "$file"
    cat "$file"
  done
}

for target; do
  GOOS=${target%/*} GOARCH=${target#*/}
  name=cnn-$version-$GOOS-$GOARCH
  go build -trimpath -buildvcs=true -ldflags='-s -w' -o "$stage/$name/" ./cmd/cnn
  git ls-files README.md CHANGELOG.md LICENSE docs data/sample/CREDITS.md | tar -cf - -T - | tar -xf - -C "$stage/$name"
  licences >"$stage/$name/THIRD-PARTY-LICENSES"
  if [[ $GOOS == windows ]]; then
    (cd "$stage" && zip -qr - "$name") >"$dist/$name.zip"
  else
    tar -czf "$dist/$name.tar.gz" -C "$stage" "$name"
  fi
  ls "dist/$name".*
done

cd dist
shasum -a 256 cnn-* >SHA256SUMS
