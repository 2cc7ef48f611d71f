# The textbook run: a small network on balanced classes, in four stages of ten epochs.
arch: cnn14
size: 200x300
channels: 3
fit: squash
scale: unit
per-class: smallest
val: 0.2
init: xavier
optimizer: sgd
momentum: 0.9
lr: 0.006
schedule: constant
weight-decay: 1e-4
label-smoothing: 0
batch: 50
seed: 123
stages:
  - {epochs: 10, augment: [flip, vflip]}
  - {epochs: 10, augment: warp=42px}
  - {epochs: 10, augment: [flip, vflip]}
  - {epochs: 10, augment: none}
