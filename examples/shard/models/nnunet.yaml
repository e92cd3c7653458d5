# SPDX-License-Identifier: BSD-3-Clause
# nnU-Net's PlainConvUNet of six stages (Isensee et al. 2021), with its tensor names and without deep supervision.
# Take the widths, strides and kernels from the `architecture` in the dataset's plans; a stride or kernel may be a list.
# The field's sides must be multiples of the product of the strides, and its values normalised as the plans say.
#
# The state_dict holds each tensor under up to four names. This file uses the one that load_state_dict() sets last, so
# weights that are trained here win over the old copies, which are passed on.
args:
  c1: 32
  c2: 64
  c3: 128
  c4: 256
  c5: 320
  c6: 320
  stride2: 2
  stride3: 2
  stride4: 2
  stride5: 2
  stride6: 2
  kernel1: 3            # Thick slices give the first stages kernels such as [1, 3, 3],
  padding1: 1           # and then the padding is [0, 1, 1].
  kernel2: 3
  padding2: 1
  classes: 2
  domain: [2, 3, 4]     # in 2-D: [2, 3]
inputs:
  x: {domain: $domain}
ignore: ["encoder.*", "*.conv.*", "*.norm.*", "decoder.seg_layers.*"]
blocks:
  unit:
    args: {c: 32, stride: 1, kernel: 3, padding: 1}
    layers:
      - {op: conv, name: all_modules.0, out: $c, kernel: $kernel, stride: $stride, padding: $padding}
      - {op: instance_norm, name: all_modules.1, affine: true}
      - {op: leaky_relu}
  stage:
    args: {c: 32, stride: 1, kernel: 3, padding: 1}
    layers:
      - {op: unit, name: convs.0, c: $c, kernel: $kernel, padding: $padding, stride: $stride}
      - {op: unit, name: convs.1, c: $c, kernel: $kernel, padding: $padding}
  up:
    inputs: [below, skip]
    args: {raise: transpconvs.0, stage: stages.0, c: 32, stride: 2, kernel: 3, padding: 1}
    layers:
      - {op: conv_transpose, name: $raise, out: $c, kernel: $stride, stride: $stride, as: raised}
      - {op: concat, in: [raised, skip], dim: 1}
      - {op: stage, name: $stage, c: $c, kernel: $kernel, padding: $padding}
layers:
  - {op: stage, name: decoder.encoder.stages.0.0, c: $c1, kernel: $kernel1, padding: $padding1, as: skip1}
  - {op: stage, name: decoder.encoder.stages.1.0, c: $c2, stride: $stride2, kernel: $kernel2, padding: $padding2,
     as: skip2}
  - {op: stage, name: decoder.encoder.stages.2.0, c: $c3, stride: $stride3, as: skip3}
  - {op: stage, name: decoder.encoder.stages.3.0, c: $c4, stride: $stride4, as: skip4}
  - {op: stage, name: decoder.encoder.stages.4.0, c: $c5, stride: $stride5, as: skip5}
  - {op: stage, name: decoder.encoder.stages.5.0, c: $c6, stride: $stride6, as: y}
  - {op: up, name: decoder, raise: transpconvs.0, stage: stages.0, in: [y, skip5], c: $c5, stride: $stride6, as: y}
  - {op: up, name: decoder, raise: transpconvs.1, stage: stages.1, in: [y, skip4], c: $c4, stride: $stride5, as: y}
  - {op: up, name: decoder, raise: transpconvs.2, stage: stages.2, in: [y, skip3], c: $c3, stride: $stride4, as: y}
  - {op: up, name: decoder, raise: transpconvs.3, stage: stages.3, in: [y, skip2], c: $c2, stride: $stride3,
     kernel: $kernel2, padding: $padding2, as: y}
  - {op: up, name: decoder, raise: transpconvs.4, stage: stages.4, in: [y, skip1], c: $c1, stride: $stride2,
     kernel: $kernel1, padding: $padding1}
  - {op: conv, name: decoder.seg_layers.4, out: $classes, kernel: 1}
