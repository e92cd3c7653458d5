# SPDX-License-Identifier: BSD-3-Clause
# A small vision transformer learns in which of four directions the waves in a noisy picture run. To guess has a loss
# of ln 4 = 1.39. The output has a score for each direction.
#
#   mpirun -np 2 crux-shard train vit2d.yaml -o trained
#   mpirun -np 2 crux-shard infer vit2d.yaml --set weights=trained/weights.safetensors -o predicted
model: models/vit.yaml
args: {width: 32, depth: 2, heads: 2, patch: 4, tokens: 30, classes: 4}     # 30 = (24 / 4) (20 / 4)
data: {x: data/vit2d/train_x.npy, target: data/vit2d/train_target.npy}
validation: {x: data/vit2d/valid_x.npy, target: data/vit2d/valid_target.npy}
loss: cross_entropy
train: {steps: 100, batch: 8, schedule: cosine, warmup: 5, optimizer: {name: adamw, lr: 3.0e-3}}
