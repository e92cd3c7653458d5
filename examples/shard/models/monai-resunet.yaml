# SPDX-License-Identifier: BSD-3-Clause
# MONAI's UNet(channels=(c1, ..., c5), strides=(2, 2, 2, 2), num_res_units=2), with its tensor names.
# monai-unet.yaml has no residual units.
# As there, the field's sides must be multiples of 16. For each level fewer, drop the innermost `down` that has a stride
# and its `up`, and take one `.1.submodule` off the name of the bottom.
args:
  c1: 16
  c2: 32
  c3: 64
  c4: 128
  c5: 256
  out: 2
  norm: instance_norm   # or batch_norm
  dropout: 0
  domain: [2, 3, 4]     # in 2-D: [2, 3]
inputs:
  x: {domain: $domain}
blocks:
  adn:
    layers:
      - {op: $norm, name: "N"}
      - {op: dropout, p: $dropout}
      - {op: prelu, name: A}
  convolution:
    args: {c: 1, stride: 1, activates: 1}
    layers:
      - {op: conv, name: conv, out: $c, kernel: 3, stride: $stride, padding: 1}
      - {op: adn, name: adn, repeat: $activates}
  down:
    args: {c: 1, stride: 2, reach: 3, padding: 1}
    layers:
      - {op: convolution, name: conv.unit0, c: $c, stride: $stride}
      - {op: convolution, name: conv.unit1, c: $c, as: y}
      - {op: conv, name: residual, in: x, out: $c, kernel: $reach, stride: $stride, padding: $padding, as: shortcut}
      - {op: add, in: [y, shortcut]}
  up:
    inputs: [skip, below]
    args: {c: 1, activates: 1}
    layers:
      - {op: concat, in: [skip, below], dim: 1}
      - {op: conv_transpose, name: 0.conv, out: $c, kernel: 3, stride: 2, padding: 1, output_padding: 1}
      - {op: adn, name: 0.adn, as: shortcut}
      - {op: convolution, name: 1.conv.unit0, c: $c, activates: $activates, as: y}
      - {op: add, in: [y, shortcut]}
layers:
  - {op: down, name: model.0, c: $c1, as: level1}
  - {op: down, name: model.1.submodule.0, c: $c2, as: level2}
  - {op: down, name: model.1.submodule.1.submodule.0, c: $c3, as: level3}
  - {op: down, name: model.1.submodule.1.submodule.1.submodule.0, c: $c4, as: level4}
  - {op: down, name: model.1.submodule.1.submodule.1.submodule.1.submodule, c: $c5, stride: 1, reach: 1,
     padding: 0, as: y}
  - {op: up, name: model.1.submodule.1.submodule.1.submodule.2, in: [level4, y], c: $c3, as: y}
  - {op: up, name: model.1.submodule.1.submodule.2, in: [level3, y], c: $c2, as: y}
  - {op: up, name: model.1.submodule.2, in: [level2, y], c: $c1, as: y}
  - {op: up, name: model.2, in: [level1, y], c: $out, activates: 0}
