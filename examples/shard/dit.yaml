# SPDX-License-Identifier: BSD-3-Clause
# A small diffusion transformer learns to draw one random field from another. `infer` samples it, and another --seed
# gives another member of the ensemble. Add `rollout: {steps: 6, feed: state}` for a forecast of several steps.
#
#   mpirun -np 2 crux-shard train dit.yaml -o trained
#   mpirun -np 2 crux-shard infer dit.yaml --set weights=trained/weights.safetensors -o predicted
model: models/dit.yaml
args: {width: 32, depth: 2, heads: 2, patch: 2, kernel: 3, rows: 8, cols: 6, out: 2}
data:
  state: {random: [2, 4, 16, 12]}
  target: {random: [2, 2, 16, 12]}
diffusion: {channels: 2, like: state, steps: 6}
train: {steps: 40, batch: 2, optimizer: {name: adamw, lr: 1.0e-2}}
