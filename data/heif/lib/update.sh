#!/usr/bin/env bash
# Copies the WebAssembly decoders, unchanged, and their licences from the Go modules that build them.
# Each module's lib/ folder has the Makefile that builds its decoder from source.
set -euo pipefail
cd "$(dirname "$0")"
folder() { go mod download "$1" && go list -m -f '{{.Dir}}' "$1"; }
heic=$(folder github.com/gen2brain/heic@v0.4.5)
avif=$(folder github.com/gen2brain/avif@v0.4.4)
install -m 644 "$heic/lib/heif.wasm.gz" heic.wasm.gz
install -m 644 "$avif/lib/decode.wasm.gz" avif.wasm.gz
install -m 644 "$heic/LICENSE" LICENSE.gen2brain
install -m 644 "$heic"/lib/LICENSE.* "$avif"/lib/LICENSE.* .
