# SPDX-License-Identifier: BSD-3-Clause
# A diffusion transformer (Peebles and Xie 2023) whose attention sees a neighbourhood of patches, with the tensor names
# of PhysicsNeMo's DiT and the sizes of StormScope. A job's `diffusion` section supplies the noisy field `x` and the
# noise level `t`; `state` is what the forecast starts from.
args:
  width: 768
  depth: 16
  heads: 16
  patch: 4
  kernel: 31          # the side of a neighbourhood, in patches
  rows: 256           # the field's size, in patches
  cols: 448
  out: 8              # the job's `diffusion.channels`
inputs:
  x: {domain: [2, 3]}
  t: {}
  state: {domain: [2, 3]}
ignore: ["*.freqs"]
blocks:
  noise_level:
    layers:
      - {op: sinusoid, out: $width}
      - {op: linear, name: mlp.0, out: 2*$width}
      - {op: silu}
      - {op: linear, name: mlp.2, out: $width}
      - {op: silu}
  tokens:             # [B, rows, cols, width]
    inputs: [x, state]
    layers:
      - {op: concat, in: [x, state], dim: 1}
      - {op: conv, name: x_embedder.proj, out: $width, kernel: $patch, stride: $patch}
      - {op: permute, dims: [0, 2, 3, 1], as: y}
      - {op: param, name: pos_embed, shape: [1, $rows*$cols, $width]}
      - {op: reshape, shape: [1, $rows, $cols, $width], as: places}
      - {op: add, in: [y, places]}
  controls:           # They start at zero, so that each layer starts as the identity.
    args: {count: 2}
    layers:
      - {op: linear, name: adaptive_modulation.1, out: $count*$width, init: 0}
      - {op: reshape, shape: [0, 1, 1, -1]}
  adaptive_norm:
    inputs: [x, shift, scale]
    layers:
      - {op: add, in: [1, scale], as: scale}
      - {op: layer_norm, in: x, affine: false, eps: 1.0e-6, as: y}
      - {op: mul, in: [y, scale], as: y}
      - {op: add, in: [y, shift]}
  gated_sum:
    inputs: [x, y, gate]
    layers:
      - {op: mul, in: [y, gate], as: y}
      - {op: add, in: [x, y]}
  local_attention:
    layers:
      - {op: linear, name: qkv, out: 3*$width}
      - {op: chunk, dim: -1, as: [q, k, v]}
      - {op: neighborhood_attention, in: [q, k, v], heads: $heads, kernel: $kernel}
      - {op: linear, name: proj, out: $width}
  mlp:
    layers:
      - {op: linear, name: layers.0, out: 4*$width}
      - {op: gelu, approximate: tanh}
      - {op: linear, name: layers.2, out: $width}
  layer:
    inputs: [x, level]
    layers:
      - {op: controls, in: level, count: 6}
      - {op: chunk, dim: -1, as: [shift, scale, gate, mlp_shift, mlp_scale, mlp_gate]}
      - {op: adaptive_norm, in: [x, shift, scale]}
      - {op: local_attention, name: attention, as: y}
      - {op: gated_sum, in: [x, y, gate], as: x}
      - {op: adaptive_norm, in: [x, mlp_shift, mlp_scale]}
      - {op: mlp, name: linear, as: y}
      - {op: gated_sum, in: [x, y, mlp_gate]}
  field:              # Each token becomes its patch again.
    inputs: [x, level]
    layers:
      - {op: controls, in: level}
      - {op: chunk, dim: -1, as: [shift, scale]}
      - {op: adaptive_norm, in: [x, shift, scale]}
      - {op: linear, name: output_projection, out: $patch*$patch*$out, init: 0}
      - {op: reshape, shape: [0, 0, 0, $patch, $patch, $out]}
      - {op: permute, dims: [0, 5, 1, 3, 2, 4]}
      - {op: flatten, start: 4}
      - {op: flatten, start: 2, end: 3}
layers:
  - {op: noise_level, name: conditioning_embedder.t_embedder, in: t, as: level}
  - {op: tokens, name: tokenizer, in: [x, state], as: y}
  - {op: layer, name: "blocks.{i}", in: [y, level], repeat: $depth, as: y}
  - {op: field, name: detokenizer.proj_layer, in: [y, level]}
