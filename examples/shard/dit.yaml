# SPDX-License-Identifier: BSD-3-Clause
# A small diffusion transformer learns to forecast clouds that drift, and change at random. `infer` draws the next state
# of each sample, and another --seed gives another member of the ensemble. For a forecast of several steps, add
# --set 'rollout={steps: 6, feed: state}'.
#
#   mpirun -np 2 crux-shard train dit.yaml -o trained
#   mpirun -np 2 crux-shard infer dit.yaml --set weights=trained/weights.safetensors --batch 16 -o predicted
model: models/dit.yaml
args: {width: 32, depth: 2, heads: 2, patch: 2, kernel: 3, rows: 8, cols: 6, out: 1}
data: {state: data/dit/train_state.npy, target: data/dit/train_target.npy}
validation: {state: data/dit/valid_state.npy, target: data/dit/valid_target.npy}
diffusion: {channels: 1, like: state}
train: {steps: 800, batch: 8, schedule: cosine, warmup: 10, clip_grad_norm: 1.0, optimizer: {name: adamw, lr: 1.0e-2}}
