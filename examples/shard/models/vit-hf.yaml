# SPDX-License-Identifier: BSD-3-Clause
# The vision transformer (Dosovitskiy et al. 2021) with the tensor names of Hugging Face's ViTForImageClassification.
# The model.safetensors of google/vit-base-patch16-224 loads as it is. The input is RGB from 0 to 255, [B, 3, H, W], of
# any size: the table of positions is stretched to it, as interpolate_pos_encoding=True does.
args:
  width: 768
  depth: 12
  heads: 12
  patch: 16
  grid: 14            # patches along a side of the images that it was trained on
  positions: 197      # grid * grid, and one for the class token
  classes: 1000
  eps: 1.0e-12
inputs:
  x: {domain: [2, 3]}
blocks:
  embeddings:
    layers:
      - {op: conv, name: patch_embeddings.projection, out: $width, kernel: $patch, stride: $patch, as: patches}
      - {op: param, name: cls_token, shape: [1, 1, $width], as: token}
      - {op: param, name: position_embeddings, shape: [1, $positions, $width], as: table}
      - {op: narrow, dim: 1, start: 0, length: 1, as: place}
      - {op: add, in: [token, place], as: token}
      - {op: narrow, in: table, dim: 1, start: 1}
      - {op: permute, dims: [0, 2, 1]}
      - {op: reshape, shape: [1, $width, $grid, $grid], as: places}
      - {op: interpolate, in: [places, patches], mode: cubic, as: places}
      - {op: add, in: [patches, places]}
      - {op: permute, dims: [0, 2, 3, 1]}
      - {op: flatten, start: 1, end: 2, as: sequence}
      - {op: concat, in: [token, sequence], dim: 1}
  self_attention:
    layers:
      - {op: linear, name: attention.query, in: x, out: $width, as: q}
      - {op: linear, name: attention.key, in: x, out: $width, as: k}
      - {op: linear, name: attention.value, in: x, out: $width, as: v}
      - {op: attention, in: [q, k, v], heads: $heads}
      - {op: linear, name: output.dense, out: $width}
  layer:
    layers:
      - {op: layer_norm, name: layernorm_before, eps: $eps}
      - {op: self_attention, name: attention, as: y}
      - {op: add, in: [x, y], as: x}
      - {op: layer_norm, name: layernorm_after, eps: $eps}
      - {op: linear, name: intermediate.dense, out: 4*$width}
      - {op: gelu}
      - {op: linear, name: output.dense, out: $width, as: y}
      - {op: add, in: [x, y]}
layers:
  - {op: div, in: [x, 127.5], as: y}
  - {op: sub, in: [y, 1]}
  - {op: embeddings, name: vit.embeddings}
  - {op: layer, name: "vit.encoder.layer.{i}", repeat: $depth}
  - {op: narrow, dim: 1, start: 0, length: 1}      # Only the class token goes on.
  - {op: layer_norm, name: vit.layernorm, eps: $eps}
  - {op: flatten, start: 1}
  - {op: linear, name: classifier, out: $classes}
