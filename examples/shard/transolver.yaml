# SPDX-License-Identifier: BSD-3-Clause
# A small Transolver learns the pressure and the velocity of the wind on ellipsoids, from points of their surfaces. For
# surfaces of different sizes, give each entry of `data` as {files: "points/*.npy"}, and `subsample` under `train`.
#
#   mpirun -np 2 crux-shard train transolver.yaml -o trained
#   mpirun -np 2 crux-shard infer transolver.yaml --set weights=trained/weights.safetensors -o predicted
model: models/transolver.yaml
args: {width: 32, depth: 2, heads: 2, slices: 8, out: 4, head: blocks.1.ln_mlp2}
data:
  points: data/transolver/train_points.npy
  normals: data/transolver/train_normals.npy
  fx: data/transolver/train_fx.npy              # the wind's direction
  target: data/transolver/train_target.npy      # the pressure coefficient, and the three components of the velocity
validation:
  points: data/transolver/valid_points.npy
  normals: data/transolver/valid_normals.npy
  fx: data/transolver/valid_fx.npy
  target: data/transolver/valid_target.npy
loss: relative_l2
train: {steps: 600, batch: 4, schedule: cosine, warmup: 10, clip_grad_norm: 1.0, optimizer: {name: adamw, lr: 1.0e-2}}
