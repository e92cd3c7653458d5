# SPDX-License-Identifier: BSD-3-Clause
# Transolver (Wu et al. 2024) on the points of a surface, with the tensor names of PhysicsNeMo's class. Each layer pools
# the points into a few learned slices and lets those attend to each other, so what travels between ranks does not grow
# with the number of points. `points` and `normals` are [B, N, 3], and the other features `fx` are [B, N, F].
args:
  width: 256
  depth: 8
  heads: 8
  slices: 512
  mlp_ratio: 2
  out: 4
  length: 1.0               # the unit of the coordinates
  head: blocks.7.ln_mlp2    # The output layers belong to the last block: change the 7 with `depth`.
inputs:
  points: {domain: [1]}
  normals: {domain: [1]}
  fx: {domain: [1]}
blocks:
  centred:
    layers:
      - {op: mean, dim: 1, keepdim: true, as: centre}
      - {op: sub, in: [x, centre], as: y}
      - {op: div, in: [y, $length]}
  unit_vectors:
    layers:
      - {op: mul, in: [x, x]}
      - {op: sum, dim: -1, keepdim: true}
      - {op: sqrt, as: norm}
      - {op: div, in: [x, norm]}
  mlp:
    args: {hidden: $width}
    layers:
      - {op: linear, name: layers.0, out: $hidden}
      - {op: gelu}
      - {op: linear, name: layers.2, out: $width}
  to_heads:
    layers:
      - {op: linear, out: $width}
      - {op: reshape, shape: [0, 0, $heads, -1]}
  membership:               # [B, N, heads, slices]: each point's share in each slice
    layers:
      - {op: to_heads, name: in_project_x}
      - {op: linear, name: in_project_slice, out: $slices, as: score}
      - {op: param, name: temperature, shape: [1, 1, $heads, 1], init: 0.5}
      - {op: clamp, min: 0.5, max: 5, as: temperature}
      - {op: div, in: [score, temperature]}
      - {op: softmax, dim: -1}
  pool:                     # [B, slices, heads, width/heads]: the weighted means of the points
    inputs: [share, feature]
    layers:
      - {op: sum, dim: 1, keepdim: true}
      - {op: permute, dims: [0, 3, 2, 1], as: weight}
      - {op: add, in: [weight, 0.01], as: weight}
      - {op: einsum, in: [share, feature], equation: "bnhs,bnhc->bshc", as: total}
      - {op: div, in: [total, weight]}
  slice_attention:
    layers:
      - {op: linear, name: qkv_project, out: 3*$width/$heads, bias: false}
      - {op: chunk, dim: -1, as: [q, k, v]}
      - {op: flatten, in: q, start: 2, as: q}
      - {op: flatten, in: k, start: 2, as: k}
      - {op: flatten, in: v, start: 2, as: v}
      - {op: attention, in: [q, k, v], heads: $heads}
      - {op: reshape, shape: [0, 0, $heads, -1]}
  physics_attention:
    layers:
      - {op: membership, as: share}
      - {op: to_heads, name: in_project_fx, in: x, as: feature}
      - {op: pool, in: [share, feature]}
      - {op: slice_attention, as: slices}
      - {op: einsum, in: [share, slices], equation: "bnhs,bshc->bnhc"}
      - {op: flatten, start: 2}
      - {op: linear, name: out_linear, out: $width}
  layer:
    layers:
      - {op: layer_norm, name: ln_1}
      - {op: physics_attention, name: Attn, as: y}
      - {op: add, in: [x, y], as: x}
      - {op: layer_norm, name: ln_mlp1.0}
      - {op: mlp, name: ln_mlp1.1, hidden: $mlp_ratio*$width, as: y}
      - {op: add, in: [x, y]}
  output:
    layers:
      - {op: layer_norm, name: "0"}
      - {op: linear, name: "1", out: $out}
layers:
  - {op: centred, in: points, as: position}
  - {op: unit_vectors, in: normals, as: direction}
  - {op: concat, in: [position, direction, fx], dim: -1}
  - {op: mlp, name: preprocess, hidden: 2*$width}
  - {op: layer, name: "blocks.{i}", repeat: $depth}
  - {op: output, name: $head}
