# SPDX-License-Identifier: BSD-3-Clause
# A U-Net of three resolutions, for fields of any size. `domain` is [2] in 1-D and [2, 3, 4] in 3-D.
# With `padding_mode: circular` it suits a periodic domain.
args:
  width: 8            # channels at full resolution
  groups: 2           # of the group norms; it must divide `width`
  out: 1
  padding_mode: zeros
  domain: [2, 3]
inputs:
  x: {domain: $domain}
blocks:
  unit:
    args: {c: 8, conv: conv1, norm: norm1}
    layers:
      - {op: conv, name: $conv, out: $c, kernel: 3, padding: 1, padding_mode: $padding_mode}
      - {op: group_norm, name: $norm, groups: $groups}
      - {op: silu}
  stage:
    args: {c: 8}
    layers:
      - {op: unit, c: $c, conv: conv1, norm: norm1}
      - {op: unit, c: $c, conv: conv2, norm: norm2}
  merge:                # The coarse field takes the size of the fine one, so odd sizes need no padding.
    inputs: [coarse, fine]
    args: {c: 8}
    layers:
      - {op: interpolate, in: [coarse, fine], mode: linear, as: raised}
      - {op: concat, in: [fine, raised], dim: 1}
      - {op: stage, c: $c}
layers:
  - {op: stage, name: enc1, c: $width, as: full}
  - {op: max_pool, kernel: 2}
  - {op: stage, name: enc2, c: 2*$width, as: half}
  - {op: max_pool, kernel: 2}
  - {op: stage, name: mid, c: 4*$width, as: y}
  - {op: merge, name: dec2, in: [y, half], c: 2*$width, as: y}
  - {op: merge, name: dec1, in: [y, full], c: $width}
  - {op: conv, name: head, out: $out, kernel: 1}
