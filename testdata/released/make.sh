#!/usr/bin/env bash
# Wrote this folder's models and their answers. Its argument is the cnn of the first release (d437aae).
set -euo pipefail
cnn=$(realpath "$1")
cd "$(dirname "$0")"
digits=../../data/sample/digits
"$cnn" train --data $digits --per-class 10 --arch net.yaml --epochs 60 --precision fp32 --out model.zip
"$cnn" quantize --model model.zip --data $digits --out int8.zip
"$cnn" export --model model.zip --out model.onnx

# Portable Go has no int8, so that every processor gives these answers.
answer() { CNN_ISA=portable "$cnn" predict --json --top 10 --model "$1" ../format1/picture.png >"$2.json"; }
for model in model.zip int8.zip model.onnx; do answer $model $model; done
answer ../../train/learn/testdata/released/models/*.zip learned
