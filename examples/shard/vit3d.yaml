# SPDX-License-Identifier: BSD-3-Clause
# The vision transformer of vit2d.yaml on volumes: it learns which axis crosses the layers in a noisy scan of rock. To
# guess has a loss of ln 3 = 1.10. With more ranks, try --mesh domain=2x2x2.
#
#   mpirun -np 2 crux-shard train vit3d.yaml -o trained
#   mpirun -np 2 crux-shard infer vit3d.yaml --set weights=trained/weights.safetensors -o predicted
model: models/vit.yaml
args: {width: 32, depth: 2, heads: 2, patch: 4, tokens: 12, classes: 3, domain: [2, 3, 4], last: [0, 2, 3, 4, 1]}
data: {x: data/vit3d/train_x.npy, target: data/vit3d/train_target.npy}
validation: {x: data/vit3d/valid_x.npy, target: data/vit3d/valid_target.npy}
loss: cross_entropy
train: {steps: 100, batch: 8, schedule: cosine, warmup: 5, optimizer: {name: adamw, lr: 3.0e-3}}
