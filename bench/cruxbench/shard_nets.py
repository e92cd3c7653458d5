# SPDX-License-Identifier: BSD-3-Clause
"""The networks of crux-shard's benchmark jobs, as a user of eager PyTorch would write them. Each has as many parameters
as its model file."""

import math
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as fn


class Module(nn.Module):  # type: ignore[misc, unused-ignore]
    """PyTorch may be absent where types are checked."""


class UNet(Module):
    def __init__(self, axes: int, channels: int, width: int, groups: int) -> None:
        super().__init__()
        conv = nn.Conv2d if axes == 2 else nn.Conv3d
        self.pool = nn.MaxPool2d(2) if axes == 2 else nn.MaxPool3d(2)
        self.mode = "bilinear" if axes == 2 else "trilinear"

        def level(wide: int, out: int) -> Any:
            steps = ((conv(c, out, 3, padding=1), nn.GroupNorm(groups, out), nn.SiLU()) for c in (wide, out))
            return nn.Sequential(*(layer for step in steps for layer in step))

        self.down = nn.ModuleList(level(a, b) for a, b in pairwise((channels, width, 2 * width, 4 * width)))
        self.up = nn.ModuleList(level(3 * c, c) for c in (2 * width, width))
        self.head = conv(width, 1, 1)

    def forward(self, x: Tensor) -> Any:
        skips: list[Tensor] = []
        for level in self.down:
            skips.append(level(self.pool(skips[-1]) if skips else x))
        x = skips.pop()
        for level in self.up:
            x = fn.interpolate(x, skips[-1].shape[2:], mode=self.mode)
            x = torch.cat([skips.pop(), x], 1)
            x = level(x)
        return self.head(x)


def normed_conv(wide: int, out: int, kernel: int, stride: int) -> list[Any]:
    return [nn.Conv2d(wide, out, kernel, stride, kernel // 2, bias=False), nn.BatchNorm2d(out)]


class BasicBlock(Module):
    def __init__(self, wide: int, out: int) -> None:
        super().__init__()
        stride = 1 if wide == out else 2
        self.long = nn.Sequential(*normed_conv(wide, out, 3, stride), nn.ReLU(True), *normed_conv(out, out, 3, 1))
        self.short = nn.Sequential(*(normed_conv(wide, out, 1, stride) if stride > 1 else []))

    def forward(self, x: Tensor) -> Any:
        y = self.long(x)
        y += self.short(x)
        return fn.relu(y, inplace=True)


def resnet18() -> Any:
    stem = [*normed_conv(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)]
    blocks = [BasicBlock(a, b) for a, b in pairwise([64, *(c for c in (64, 128, 256, 512) for _ in range(2))])]
    return nn.Sequential(*stem, *blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000))


def by_head(x: Tensor, heads: int) -> Any:
    return x.reshape(*x.shape[:2], heads, -1).transpose(1, 2)


def attend(q: Tensor, k: Tensor, v: Tensor, heads: int, mask: Tensor | None = None) -> Any:
    mixed = fn.scaled_dot_product_attention(by_head(q, heads), by_head(k, heads), by_head(v, heads), mask)
    return mixed.transpose(1, 2).reshape(q.shape)


class Attention(Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.qkv, self.heads = nn.Linear(width, 3 * width), heads

    def forward(self, x: Tensor) -> Any:
        q, k, v = self.qkv(x).chunk(3, -1)
        return attend(q, k, v, self.heads)


class Residual(Module):
    def __init__(self, width: int, *layers: Any) -> None:
        super().__init__()
        self.branch = nn.Sequential(nn.LayerNorm(width), *layers)

    def forward(self, x: Tensor) -> Any:
        return x + self.branch(x)


def perceptron(wide: int, hidden: int, out: int, approximate: str = "none") -> Any:
    return nn.Sequential(nn.Linear(wide, hidden), nn.GELU(approximate), nn.Linear(hidden, out))


class ViT(Module):
    def __init__(self, edge: int, width: int = 384, depth: int = 2, heads: int = 6, patch: int = 8) -> None:
        super().__init__()
        self.patches, self.norm = nn.Conv2d(3, width, patch, patch), nn.LayerNorm(width)
        self.position = nn.Parameter(torch.zeros((edge // patch) ** 2, width))
        self.stages, self.head = nn.Sequential(), nn.Linear(width, 1000)
        for _ in range(depth):
            self.stages.append(Residual(width, Attention(width, heads), nn.Linear(width, width)))
            self.stages.append(Residual(width, perceptron(width, 4 * width, width)))

    def forward(self, x: Tensor) -> Any:
        tokens = fn.relu(self.norm(self.patches(x).flatten(2).transpose(1, 2)))
        return self.head(self.stages(tokens + self.position).mean(1))


class SliceAttention(Module):
    def __init__(self, width: int, heads: int, slices: int) -> None:
        super().__init__()
        self.features, self.places, self.out = (nn.Linear(width, width) for _ in range(3))
        self.slices = nn.Linear(width // heads, slices)
        self.qkv = nn.Linear(width // heads, 3 * width // heads, bias=False)
        self.temperature = nn.Parameter(torch.full((heads, 1), 0.5))

    def forward(self, x: Tensor) -> Any:
        split = (*x.shape[:2], len(self.temperature), -1)
        weights = fn.softmax(self.slices(self.places(x).view(split)) / self.temperature.clamp(0.5, 5), -1)
        tokens = torch.einsum("bnhs,bnhd->bhsd", weights, self.features(x).view(split))
        q, k, v = self.qkv(tokens / (weights.sum(1).unsqueeze(-1) + 0.01)).chunk(3, -1)
        spread = torch.einsum("bnhs,bhsd->bnhd", weights, fn.scaled_dot_product_attention(q, k, v))
        return self.out(spread.reshape(x.shape))


class Transolver(Module):
    def __init__(self, width: int = 128, depth: int = 4, heads: int = 8, slices: int = 64) -> None:
        super().__init__()
        self.layers = nn.Sequential(perceptron(8, 2 * width, width))
        for _ in range(depth):
            self.layers.append(Residual(width, SliceAttention(width, heads, slices)))
            self.layers.append(Residual(width, perceptron(width, 2 * width, width)))
        self.layers.extend(nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4)))

    def forward(self, points: Tensor, normals: Tensor, fx: Tensor) -> Any:
        unit = normals / normals.norm(dim=2, keepdim=True)
        return self.layers(torch.cat([points - points.mean(1, keepdim=True), unit, fx], 2))


class Neighbourhood(Module):
    """PyTorch has no such attention. Squares of queries meet the keys within their reach in one masked call."""

    def __init__(self, rows: int, columns: int, kernel: int, edge: int = 8) -> None:
        super().__init__()

        def cells(down: Tensor, across: Tensor) -> Any:
            pairs = down[:, None, :, None] * columns + across[None, :, None, :]
            return pairs.reshape(len(down) * len(across), -1)

        def runs(length: int) -> Any:
            span = kernel + edge - 1
            return (torch.arange(0, length, edge) - kernel // 2).clamp(0, length - span)[:, None] + torch.arange(span)

        def sees(query: Tensor, key: Tensor, length: int) -> Any:
            start = (query - kernel // 2).clamp(0, length - kernel)[:, :, None]
            return (key[:, None] >= start) & (key[:, None] < start + kernel)

        queries = cells(torch.arange(rows).view(-1, edge), torch.arange(columns).view(-1, edge))
        keys = cells(runs(rows), runs(columns))
        mask = sees(queries // columns, keys // columns, rows) & sees(queries % columns, keys % columns, columns)
        tables = {"queries": queries, "keys": keys, "mask": mask[:, None], "home": queries.flatten().argsort()}
        for name, table in tables.items():
            self.register_buffer(name, table)

    def forward(self, qkv: Tensor, heads: int) -> Any:
        tables = zip(qkv.chunk(3, -1), (self.queries, self.keys, self.keys), strict=True)
        q, k, v = (x.index_select(0, table.flatten()).view(*table.shape, -1) for x, table in tables)
        return attend(q, k, v, heads, self.mask).flatten(0, 1).index_select(0, self.home)


def modulated(x: Tensor, shift: Tensor, scale: Tensor) -> Any:
    return fn.layer_norm(x, x.shape[-1:], eps=1e-6) * (scale + 1) + shift


class DiTBlock(Module):
    def __init__(self, width: int, heads: int, near: Neighbourhood) -> None:
        super().__init__()
        self.modulation, self.qkv, self.out = (nn.Linear(width, times * width) for times in (6, 3, 1))
        self.feed, self.heads, self.near = perceptron(width, 4 * width, width, "tanh"), heads, near

    def forward(self, x: Tensor, condition: Tensor) -> Any:
        shift, scale, gate, later_shift, later_scale, later_gate = self.modulation(condition).chunk(6, -1)
        x = x + gate * self.out(self.near(self.qkv(modulated(x, shift, scale)), self.heads))
        return x + later_gate * self.feed(modulated(x, later_shift, later_scale))


class DiT(Module):
    """For one sample, with the tokens as rows."""

    def __init__(
        self, shape: tuple[int, ...], width: int = 192, depth: int = 2, heads: int = 4, patch: int = 4
    ) -> None:
        super().__init__()
        channels, rows, columns = shape[1], shape[2] // patch, shape[3] // patch
        self.time = nn.Sequential(nn.Linear(width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width), nn.SiLU())
        self.patches = nn.Conv2d(3 * channels, width, patch, patch)
        self.position = nn.Parameter(0.02 * torch.randn(rows * columns, width))
        near = Neighbourhood(rows, columns, 15)
        self.blocks = nn.ModuleList(DiTBlock(width, heads, near) for _ in range(depth))
        self.modulation, self.out = nn.Linear(width, 2 * width), nn.Linear(width, patch * patch * channels)
        self.register_buffer("frequencies", torch.exp(-math.log(1e4) * torch.arange(width // 2) / (width // 2)))
        self.cut = (rows, columns, patch, patch, channels)

    def forward(self, x: Tensor, t: Tensor, state: Tensor) -> Any:
        angles = t * self.frequencies
        condition = self.time(torch.cat([angles.cos(), angles.sin()]))
        tokens = self.patches(torch.cat([x, state], 1))[0].flatten(1).T.contiguous() + self.position
        for block in self.blocks:
            tokens = block(tokens, condition)
        shift, scale = self.modulation(condition).chunk(2, -1)
        return self.out(modulated(tokens, shift, scale)).view(self.cut).permute(4, 0, 2, 1, 3).reshape(x.shape)
