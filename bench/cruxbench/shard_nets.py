# SPDX-License-Identifier: BSD-3-Clause
"""The networks of crux-shard's benchmark jobs, as a user of eager PyTorch would write them, with the parameter names of
their model files."""

import math
from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as fn


class Module(nn.Module):  # type: ignore[misc, unused-ignore]
    """PyTorch may be absent where types are checked."""


def named(**layers: Any) -> Any:
    return nn.Sequential(OrderedDict(layers))


class UNet(Module):
    def __init__(self, axes: int, channels: int, width: int, groups: int) -> None:
        super().__init__()
        conv = nn.Conv2d if axes == 2 else nn.Conv3d
        self.pool = nn.MaxPool2d(2) if axes == 2 else nn.MaxPool3d(2)
        self.mode = "bilinear" if axes == 2 else "trilinear"

        def level(wide: int, out: int) -> Any:
            first = {"conv1": conv(wide, out, 3, padding=1), "norm1": nn.GroupNorm(groups, out), "act1": nn.SiLU()}
            return named(**first, conv2=conv(out, out, 3, padding=1), norm2=nn.GroupNorm(groups, out), act2=nn.SiLU())

        self.enc1, self.enc2, self.mid = level(channels, width), level(width, 2 * width), level(2 * width, 4 * width)
        self.dec2, self.dec1, self.head = level(6 * width, 2 * width), level(3 * width, width), conv(width, 1, 1)

    def forward(self, x: Tensor) -> Any:
        skips = [self.enc1(x)]
        skips.append(self.enc2(self.pool(skips[-1])))
        x = self.mid(self.pool(skips[-1]))
        for level in (self.dec2, self.dec1):
            x = fn.interpolate(x, skips[-1].shape[2:], mode=self.mode)
            x = torch.cat([skips.pop(), x], 1)
            for layer in level:  # So that each input goes as soon as it can.
                x = layer(x)
        return self.head(x)


class BasicBlock(Module):
    def __init__(self, wide: int, out: int) -> None:
        super().__init__()
        stride = 1 if wide == out else 2
        self.conv1, self.bn1 = nn.Conv2d(wide, out, 3, stride, 1, bias=False), nn.BatchNorm2d(out)
        self.conv2, self.bn2 = nn.Conv2d(out, out, 3, 1, 1, bias=False), nn.BatchNorm2d(out)
        short = [nn.Conv2d(wide, out, 1, stride, bias=False), nn.BatchNorm2d(out)] if stride > 1 else []
        self.downsample = nn.Sequential(*short)

    def forward(self, x: Tensor) -> Any:
        return self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())).add_(self.downsample(x)).relu_()


class ResNet18(Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(BasicBlock(max(out // 2, 64), out), BasicBlock(out, out)) for out in (64, 128, 256, 512)
        )
        self.fc = nn.Linear(512, 1000)
        for name, values in {"mean": (123.675, 116.28, 103.53), "std": (58.395, 57.12, 57.375)}.items():
            self.register_buffer(name, torch.tensor(values).view(3, 1, 1), persistent=False)

    def forward(self, x: Tensor) -> Any:
        x = fn.max_pool2d(self.bn1(self.conv1((x - self.mean).div_(self.std))).relu_(), 3, 2, 1)
        return self.fc(self.layer4(self.layer3(self.layer2(self.layer1(x)))).mean((2, 3)))


def by_head(x: Tensor, heads: int) -> Any:
    return x.reshape(*x.shape[:2], heads, -1).transpose(1, 2)


def attend(q: Tensor, k: Tensor, v: Tensor, heads: int, mask: Tensor | None = None) -> Any:
    mixed = fn.scaled_dot_product_attention(by_head(q, heads), by_head(k, heads), by_head(v, heads), mask)
    return mixed.transpose(1, 2).reshape(q.shape)


class Attention(Module):
    def __init__(self, width: int, heads: int, projects: bool = False) -> None:
        super().__init__()
        self.qkv, self.heads = nn.Linear(width, 3 * width), heads
        self.proj = nn.Linear(width, width) if projects else nn.Identity()

    def forward(self, x: Tensor) -> Any:
        q, k, v = self.qkv(x).chunk(3, -1)
        return self.proj(attend(q, k, v, self.heads))


class ViTStage(Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.norm1, self.attn, self.norm2 = nn.LayerNorm(width), Attention(width, heads, True), nn.LayerNorm(width)
        self.mlp = named(fc1=nn.Linear(width, 4 * width), act=nn.GELU(), fc2=nn.Linear(4 * width, width))

    def forward(self, x: Tensor) -> Any:
        x = x + self.attn(self.norm1(x))
        return x + self.mlp(self.norm2(x))


class ViT(Module):
    def __init__(self, edge: int, width: int = 384, depth: int = 2, heads: int = 6, patch: int = 8) -> None:
        super().__init__()
        self.patch_embed = named(conv=nn.Conv2d(3, width, patch, patch), norm=nn.LayerNorm(width))
        self.pos_embed = nn.Parameter(0.02 * torch.randn(1, (edge // patch) ** 2, width))
        self.stages, self.head = nn.Sequential(*(ViTStage(width, heads) for _ in range(depth))), nn.Linear(width, 1000)

    def forward(self, x: Tensor) -> Any:
        tokens = fn.relu(self.patch_embed.norm(self.patch_embed.conv(x).flatten(2).transpose(1, 2)))
        return self.head(self.stages(tokens + self.pos_embed).mean(1))


def perceptron(wide: int, hidden: int, out: int, approximate: str = "none") -> Any:
    return named(layers=nn.Sequential(nn.Linear(wide, hidden), nn.GELU(approximate), nn.Linear(hidden, out)))


class SliceAttention(Module):
    def __init__(self, width: int, heads: int, slices: int) -> None:
        super().__init__()
        self.in_project_fx, self.in_project_x, self.out_linear = (nn.Linear(width, width) for _ in range(3))
        self.in_project_slice = nn.Linear(width // heads, slices)
        self.qkv_project = nn.Linear(width // heads, 3 * width // heads, bias=False)
        # Off the bound of its clamp, where PyTorch's versions disagree about the gradient.
        self.temperature, self.heads = nn.Parameter(torch.full((1, 1, heads, 1), 0.6)), heads

    def forward(self, x: Tensor) -> Any:
        split = (*x.shape[:2], self.heads, -1)
        weights = (self.in_project_slice(self.in_project_x(x).view(split)) / self.temperature.clamp(0.5, 5)).softmax(-1)
        tokens = torch.einsum("bnhs,bnhd->bhsd", weights, self.in_project_fx(x).view(split))
        q, k, v = self.qkv_project(tokens / (weights.sum(1).unsqueeze(-1) + 0.01)).chunk(3, -1)
        spread = torch.einsum("bnhs,bhsd->bnhd", weights, fn.scaled_dot_product_attention(q, k, v))
        return self.out_linear(spread.reshape(x.shape))


class TransolverBlock(Module):
    def __init__(self, width: int, heads: int, slices: int, last: bool) -> None:
        super().__init__()
        self.ln_1, self.Attn = nn.LayerNorm(width), SliceAttention(width, heads, slices)
        self.ln_mlp1 = nn.Sequential(nn.LayerNorm(width), perceptron(width, 2 * width, width))
        self.ln_mlp2 = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4)) if last else nn.Identity()

    def forward(self, x: Tensor) -> Any:
        x = x + self.Attn(self.ln_1(x))
        return self.ln_mlp2(x + self.ln_mlp1(x))


class Transolver(Module):
    def __init__(self, width: int = 128, depth: int = 4, heads: int = 8, slices: int = 64) -> None:
        super().__init__()
        self.preprocess = perceptron(8, 2 * width, width)
        self.blocks = nn.Sequential(*(TransolverBlock(width, heads, slices, i == depth - 1) for i in range(depth)))

    def forward(self, points: Tensor, normals: Tensor, fx: Tensor) -> Any:
        unit = normals / normals.norm(dim=2, keepdim=True)
        return self.blocks(self.preprocess(torch.cat([points - points.mean(1, keepdim=True), unit, fx], 2)))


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
            self.register_buffer(name, table, persistent=False)

    def forward(self, qkv: Tensor, heads: int) -> Any:
        tables = zip(qkv.chunk(3, -1), (self.queries, self.keys, self.keys), strict=True)
        q, k, v = (x.index_select(0, table.flatten()).view(*table.shape, -1) for x, table in tables)
        return attend(q, k, v, heads, self.mask).flatten(0, 1).index_select(0, self.home)


def modulated(x: Tensor, shift: Tensor, scale: Tensor) -> Any:
    return fn.layer_norm(x, x.shape[-1:], eps=1e-6) * (scale + 1) + shift


def modulation(width: int, parts: int) -> Any:
    return nn.Sequential(nn.SiLU(), nn.Linear(width, parts * width))


class DiTBlock(Module):
    def __init__(self, width: int, heads: int, near: Neighbourhood) -> None:
        super().__init__()
        self.adaptive_modulation = modulation(width, 6)
        self.attention = named(qkv=nn.Linear(width, 3 * width), proj=nn.Linear(width, width))
        self.linear, self.heads, self.near = perceptron(width, 4 * width, width, "tanh"), heads, near

    def forward(self, x: Tensor, condition: Tensor) -> Any:
        shift, scale, gate, later_shift, later_scale, later_gate = self.adaptive_modulation(condition).chunk(6, -1)
        x = x + gate * self.attention.proj(self.near(self.attention.qkv(modulated(x, shift, scale)), self.heads))
        return x + later_gate * self.linear(modulated(x, later_shift, later_scale))


class DiT(Module):
    """For one sample, with the tokens as rows."""

    def __init__(
        self, shape: tuple[int, ...], width: int = 192, depth: int = 2, heads: int = 4, patch: int = 4
    ) -> None:
        super().__init__()
        channels, rows, columns = shape[1], shape[2] // patch, shape[3] // patch
        time = nn.Sequential(nn.Linear(width, 2 * width), nn.SiLU(), nn.Linear(2 * width, width))
        self.conditioning_embedder = named(t_embedder=named(mlp=time))
        self.tokenizer = named(x_embedder=named(proj=nn.Conv2d(3 * channels, width, patch, patch)))
        self.tokenizer.pos_embed = nn.Parameter(0.02 * torch.randn(1, rows * columns, width))
        near = Neighbourhood(rows, columns, 15)
        self.blocks = nn.ModuleList(DiTBlock(width, heads, near) for _ in range(depth))
        out = nn.Linear(width, patch * patch * channels)
        self.detokenizer = named(proj_layer=named(adaptive_modulation=modulation(width, 2), output_projection=out))
        frequencies = torch.exp(-math.log(1e4) * torch.arange(width // 2) / (width // 2))
        self.register_buffer("frequencies", frequencies, persistent=False)
        self.cut = (rows, columns, patch, patch, channels)

    def forward(self, x: Tensor, t: Tensor, state: Tensor) -> Any:
        angles, last = t * self.frequencies, self.detokenizer.proj_layer
        condition = self.conditioning_embedder(torch.cat([angles.cos(), angles.sin()]))
        tokens = self.tokenizer(torch.cat([x, state], 1))[0].flatten(1).T.contiguous() + self.tokenizer.pos_embed[0]
        for block in self.blocks:
            tokens = block(tokens, condition)
        shift, scale = last.adaptive_modulation(condition).chunk(2, -1)
        patches = last.output_projection(modulated(tokens, shift, scale))
        return patches.view(self.cut).permute(4, 0, 2, 1, 3).reshape(x.shape)
