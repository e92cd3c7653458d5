# SPDX-License-Identifier: BSD-3-Clause
# The vision transformer that the ShardTensor paper times (Adams et al. 2026), with the tensor names of PhysicsNeMo's
# HybridViT. Its attention spans all patches, so on several ranks it is ring attention.
args:
  width: 768
  depth: 16
  heads: 6
  patch: 8
  tokens: 1024          # the number of patches in a sample
  classes: 1000
  domain: [2, 3]        # in 3-D: [2, 3, 4]
  last: [0, 2, 3, 1]    # puts the channels last; in 3-D: [0, 2, 3, 4, 1]
inputs:
  x: {domain: $domain}
blocks:
  patches:
    layers:
      - {op: conv, name: conv, out: $width, kernel: $patch, stride: $patch}
      - {op: permute, dims: $last}
      - {op: flatten, start: 1, end: -2}
      - {op: layer_norm, name: norm}
      - {op: relu}
  self_attention:
    layers:
      - {op: linear, name: qkv, out: 3*$width}
      - {op: chunk, dim: -1, as: [q, k, v]}
      - {op: attention, in: [q, k, v], heads: $heads}
      - {op: linear, name: proj, out: $width}
  mlp:
    layers:
      - {op: linear, name: fc1, out: 4*$width}
      - {op: gelu}
      - {op: linear, name: fc2, out: $width}
  stage:
    layers:
      - {op: layer_norm, name: norm1}
      - {op: self_attention, name: attn, as: y}
      - {op: add, in: [x, y], as: x}
      - {op: layer_norm, name: norm2}
      - {op: mlp, name: mlp, as: y}
      - {op: add, in: [x, y]}
layers:
  - {op: patches, name: patch_embed, as: y}
  - {op: param, name: pos_embed, shape: [1, $tokens, $width], init: 0, as: places}
  - {op: add, in: [y, places]}
  - {op: stage, name: "stages.{i}", repeat: $depth}
  - {op: mean, dim: 1}
  - {op: linear, name: head, out: $classes}
