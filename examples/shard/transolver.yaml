# SPDX-License-Identifier: BSD-3-Clause
# A small Transolver learns a random field on one cloud of points by heart. For surfaces of different sizes, give each
# entry of `data` as {files: "points/*.npy"}, and `subsample` under `train`.
#
#   mpirun -np 2 crux-shard train transolver.yaml -o trained
#   mpirun -np 2 crux-shard infer transolver.yaml --set weights=trained/weights.safetensors -o predicted
model: models/transolver.yaml
args: {width: 32, depth: 2, heads: 2, slices: 8, out: 4, head: blocks.1.ln_mlp2}
data:
  points: {random: [1, 200, 3]}
  normals: {random: [1, 200, 3]}
  fx: {random: [1, 200, 2]}
  target: {random: [1, 200, 4]}     # such as the pressure and the wall shear stress
loss: relative_l2
train: {steps: 20, clip_grad_norm: 1.0, optimizer: {name: adamw, lr: 1.0e-2}}
