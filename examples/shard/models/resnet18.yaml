# SPDX-License-Identifier: BSD-3-Clause
# ResNet-18 (He et al. 2016) with the tensor names of timm and torchvision. The model.safetensors of
# timm/resnet18.a1_in1k loads as it is. The input is RGB from 0 to 255, [B, 3, H, W], of any size.
args: {c2: 128, c3: 256, c4: 512, classes: 1000}
inputs:
  x: {domain: [2, 3]}
blocks:
  standardize:          # by ImageNet's means and deviations
    layers:
      - {op: const, shape: [1, 3, 1, 1], value: [123.675, 116.28, 103.53], as: mean}
      - {op: sub, in: [x, mean], as: centred}
      - {op: const, shape: [1, 3, 1, 1], value: [58.395, 57.12, 57.375], as: deviation}
      - {op: div, in: [centred, deviation]}
  conv_norm:
    args: {conv: conv1, norm: bn1, c: 64, kernel: 3, padding: 1, stride: 1}
    layers:
      - {op: conv, name: $conv, out: $c, kernel: $kernel, stride: $stride, padding: $padding, bias: false}
      - {op: batch_norm, name: $norm}
  basic:
    args: {c: 64, stride: 1, projects: 0}
    layers:
      - {op: conv_norm, c: $c, stride: $stride}
      - {op: relu}
      - {op: conv_norm, conv: conv2, norm: bn2, c: $c, as: y}
      - {op: conv_norm, name: downsample, in: x, conv: "0", norm: "1", c: $c, kernel: 1, padding: 0, stride: $stride,
         repeat: $projects, as: shortcut}
      - {op: add, in: [y, shortcut]}
      - {op: relu}
layers:
  - {op: standardize}
  - {op: conv_norm, kernel: 7, padding: 3, stride: 2}
  - {op: relu}
  - {op: max_pool, kernel: 3, stride: 2, padding: 1}
  - {op: basic, name: "layer1.{i}", repeat: 2}
  - {op: basic, name: layer2.0, c: $c2, stride: 2, projects: 1}
  - {op: basic, name: layer2.1, c: $c2}
  - {op: basic, name: layer3.0, c: $c3, stride: 2, projects: 1}
  - {op: basic, name: layer3.1, c: $c3}
  - {op: basic, name: layer4.0, c: $c4, stride: 2, projects: 1}
  - {op: basic, name: layer4.1, c: $c4}
  - {op: mean, dim: [2, 3]}
  - {op: linear, name: fc, out: $classes}
