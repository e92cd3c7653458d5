# SPDX-License-Identifier: BSD-3-Clause
# The vision transformer of vit2d.yaml on volumes. With more ranks, try --mesh domain=2x2x2.
#
#   mpirun -np 2 crux-shard train vit3d.yaml -o trained
#   mpirun -np 2 crux-shard infer vit3d.yaml --set weights=trained/weights.safetensors -o predicted
model: models/vit.yaml
args: {width: 32, depth: 2, heads: 2, patch: 4, tokens: 60, classes: 5, domain: [2, 3, 4], last: [0, 2, 3, 4, 1]}
data:
  x: {random: [4, 1, 20, 16, 12]}
  target: {random: [4, 5]}
loss: mse
train: {steps: 20, batch: 4, optimizer: {name: adamw, lr: 3.0e-3}}
