# SPDX-License-Identifier: BSD-3-Clause
# A small vision transformer learns four random images by heart. Name .npy files under `data` to train on real ones.
#
#   mpirun -np 2 crux-shard train vit2d.yaml -o trained
#   mpirun -np 2 crux-shard infer vit2d.yaml --set weights=trained/weights.safetensors -o predicted
model: models/vit.yaml
args: {width: 32, depth: 2, heads: 2, patch: 8, tokens: 48, classes: 5}     # 48 = (64 / 8) (48 / 8)
data:
  x: {random: [4, 3, 64, 48]}
  target: {random: [4, 5]}
loss: mse               # cross_entropy, for integer labels
train: {steps: 20, batch: 4, optimizer: {name: adamw, lr: 3.0e-3}}
