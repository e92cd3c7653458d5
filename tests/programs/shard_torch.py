# SPDX-License-Identifier: BSD-3-Clause
"""The ops of a model file in PyTorch. Each takes a `Layer` and its inputs, and raises where PyTorch refuses them."""

import math
from functools import reduce

import torch
from torch.nn import functional as F


class Layer(dict):
    """Its keys, and `weight(suffix, *shape)`, which gives a parameter."""

    def __init__(self, keys, weight, training):
        super().__init__(keys)
        self.weight, self.training = weight, training

    def pick(self, *names):
        return {name: self[name] for name in names if name in self}

    def by_axis(self, name, axes, default=None):
        value = self.get(name, default)
        return list(value) if isinstance(value, list) else [value] * axes

    def bias(self, width):
        return self.weight("bias", width) if self.get("bias", True) else None

    def affine(self, width, default=True):
        return (self.weight("weight", width), self.bias(width)) if self.get("affine", default) else (None, None)


# ---- Windows ----


def conv(p, x):
    axes, groups = x.dim() - 2, p.get("groups", 1)
    kernel, dilation = p.by_axis("kernel", axes), p.by_axis("dilation", axes, 1)
    weight = p.weight("weight", p["out"], x.shape[1] // groups, *kernel)
    options, mode = p.pick("stride", "padding", "dilation", "groups"), p.get("padding_mode", "zeros")
    if mode != "zeros":  # As torch.nn.Conv does it.
        same = options.pop("padding", 0) == "same"
        totals = [
            (k - 1) * d if same else 2 * margin
            for k, d, margin in zip(kernel, dilation, p.by_axis("padding", axes, 0), strict=True)
        ]
        x = F.pad(x, [side for total in totals[::-1] for side in (total // 2, total - total // 2)], mode)
    return getattr(F, f"conv{axes}d")(x, weight, p.bias(p["out"]), **options)


def conv_transpose(p, x):
    axes = x.dim() - 2
    weight = p.weight("weight", x.shape[1], p["out"] // p.get("groups", 1), *p.by_axis("kernel", axes))
    options = p.pick("stride", "padding", "output_padding", "dilation", "groups")
    return getattr(F, f"conv_transpose{axes}d")(x, weight, p.bias(p["out"]), **options)


def pool(p, x):
    options = p.pick("stride", "padding", "dilation", "ceil_mode", "count_include_pad")
    return getattr(F, f"{p['op']}{x.dim() - 2}d")(x, p["kernel"], **options)


def pad(p, x):
    pairs = p.get("pad")
    if pairs is None:
        ends = zip(x.shape[2:], p.by_axis("multiple", x.dim() - 2), strict=True)
        pairs = [side for length, multiple in reversed(list(ends)) for side in (0, -length % multiple)]
    return F.pad(x, pairs, **p.pick("mode", "value"))


def interpolate(p, x, like=None):
    options = p.pick("size", "scale_factor", "align_corners") | ({} if like is None else {"size": like.shape[2:]})
    modes = {"nearest": "nearest", "linear": ["linear", "bilinear", "trilinear"][x.dim() - 3], "cubic": "bicubic"}
    return F.interpolate(x, mode=modes[p.get("mode", "nearest")], **options)


# ---- Norms and shapes ----


def batch_norm(p, x):
    width = x.shape[1]
    running = [p.weight(name, width).detach().clone() for name in ("running_mean", "running_var")]
    return F.batch_norm(x, *running, *p.affine(width), p.training, **p.pick("eps"))


def rms_norm(p, x):
    weight = p.weight("weight", x.shape[-1]) if p.get("affine", True) else None
    return F.rms_norm(x, x.shape[-1:], weight, p.get("eps", 1e-6))


def concat(p, *parts):
    batch = max(part.shape[0] for part in parts)
    if p["dim"] % parts[0].dim():
        parts = [part.expand(batch, *part.shape[1:]) for part in parts]
    return torch.cat(parts, p["dim"])


def narrow(p, x, like=None):
    if like is None:
        return x.narrow(p["dim"], p["start"], p.get("length", x.shape[p["dim"]] - p["start"]))
    return reduce(lambda y, d: y.narrow(d, 0, like.shape[d]), range(2, x.dim()), x)


# ---- Tokens ----


def attend(p, q, k, v, mask=None):
    def heads(x):
        return x.flatten(1, -2).unflatten(-1, (p["heads"], -1)).transpose(1, 2)

    y = F.scaled_dot_product_attention(
        *map(heads, (q, k, v)), mask, is_causal=p.get("causal", False), **p.pick("scale")
    )
    return y.transpose(1, 2).reshape(*q.shape[:-1], v.shape[-1])


def neighbours_along(length, kernel, dilation):
    sees = torch.zeros(length, length)
    for i in range(length):
        residue = i % dilation
        start = min(max(i // dilation - kernel // 2, 0), math.ceil((length - residue) / dilation) - kernel)
        sees[i, [residue + dilation * (start + j) for j in range(kernel)]] = 1
    return sees


def neighborhood_attention(p, q, k, v):
    axes = q.dim() - 2
    masks = map(neighbours_along, q.shape[1:-1], p.by_axis("kernel", axes), p.by_axis("dilation", axes, 1))
    return attend(p, q, k, v, reduce(torch.kron, masks) > 0)


def rope(p, x):
    pairs = x.unflatten(-1, (p["heads"], x.dim() - 2, -1, 2))
    rate = p.get("theta", 1e4) ** (-torch.arange(pairs.shape[-2], dtype=x.dtype) / pairs.shape[-2])
    place = torch.stack(torch.meshgrid(*(torch.arange(n, dtype=x.dtype) for n in x.shape[1:-1]), indexing="ij"), -1)
    angle, (u, v) = place[..., None, :, None] * rate, pairs.unbind(-1)
    return torch.stack([u * angle.cos() - v * angle.sin(), u * angle.sin() + v * angle.cos()], -1).reshape(x.shape)


def sinusoid(p, t):
    half = p["out"] // 2
    angle = t[:, None] * p.get("max_period", 1e4) ** (-torch.arange(half, dtype=t.dtype) / half)
    return torch.cat([angle.cos(), angle.sin()], 1)


def nearest(p, points, queries):
    distances, indices = (queries[:, :, None] - points[:, None]).detach().norm(dim=-1).sort(stable=True)
    distances, indices = distances.narrow(-1, 0, p["k"]), indices.narrow(-1, 0, p["k"])
    far = distances > p.get("radius", math.inf)
    return indices.masked_fill(far, -1), distances.masked_fill(far, 0)


def gather(p, values, indices):
    return values[torch.arange(len(values))[:, None, None], indices] * (indices >= 0)[..., None]


def plain(function, *keys):
    return lambda p, *inputs: function(*inputs, **p.pick(*keys))


OPS = {
    **{f.__name__: f for f in (conv, conv_transpose, pad, interpolate, batch_norm, rms_norm, concat, narrow)},
    **{f.__name__: f for f in (neighborhood_attention, rope, sinusoid, gather)},
    **{name: plain(getattr(torch, name)) for name in ("relu", "sigmoid", "tanh", "exp", "log", "sqrt", "abs")},
    **{name: plain(getattr(torch, name)) for name in ("sin", "cos", "add", "sub", "mul", "div")},
    **{name: plain(getattr(torch, name), "dim", "keepdim") for name in ("amax", "amin", "argmax")},
    **{name: plain(getattr(torch, name), "dim") for name in ("softmax", "log_softmax", "unsqueeze")},
    **dict.fromkeys(["max_pool", "avg_pool"], pool),
    **dict.fromkeys(["knn", "ball_query"], nearest),
    "attention": attend,
    "silu": plain(F.silu),
    "gelu": plain(F.gelu, "approximate"),
    "leaky_relu": plain(F.leaky_relu, "negative_slope"),
    "elu": plain(F.elu, "alpha"),
    "softplus": plain(F.softplus, "beta", "threshold"),
    "clamp": plain(torch.clamp, "min", "max"),
    "permute": plain(torch.permute, "dims"),
    "prelu": lambda p, x: F.prelu(x, p.weight("weight", p.get("num_parameters", 1))),
    "one_hot": lambda p, x: F.one_hot(x, p["classes"]).movedim(-1, 1).to(torch.get_default_dtype()),
    "linear": lambda p, x: F.linear(x, p.weight("weight", p["out"], x.shape[-1]), p.bias(p["out"])),
    "layer_norm": lambda p, x: F.layer_norm(x, x.shape[-1:], *p.affine(x.shape[-1]), **p.pick("eps")),
    "group_norm": lambda p, x: F.group_norm(x, p["groups"], *p.affine(x.shape[1]), **p.pick("eps")),
    "instance_norm": lambda p, x: F.instance_norm(x, None, None, *p.affine(x.shape[1], False), **p.pick("eps")),
    "sum": lambda p, x: x.sum(p.get("dim"), p.get("keepdim", False)),
    "mean": lambda p, x: x.mean(p.get("dim"), p.get("keepdim", False)),
    "var": lambda p, x: x.var(p.get("dim"), **p.pick("keepdim", "correction")),
    "einsum": lambda p, x, y: torch.einsum(p["equation"], x, y),
    "chunk": lambda p, x: x.chunk(len(p["as"]), p["dim"]),
    "flip": lambda p, x: x.flip(p["dim"]),
    "roll": lambda p, x: x.roll(p["shift"], p["dim"]),
    "reshape": lambda p, x: x.reshape([n or x.shape[d] for d, n in enumerate(p["shape"])]),
    "flatten": lambda p, x: x.flatten(p["start"], p.get("end", -1)),
    "param": lambda p: p.weight("", *p["shape"]),
    "const": lambda p: torch.tensor(p["value"]).reshape(p["shape"]),
    "select": lambda p, x, mask: x[:, mask.flatten() > 0],
}

# These only choose among the values of their inputs, so equal values stay equal to the bit.
EXACT = {"pad", "concat", "narrow", "gather", "relu", "abs", "amax", "amin", "unsqueeze", "max_pool", "clamp"}
EXACT |= {"permute", "one_hot", "chunk", "flip", "roll", "reshape", "flatten", "param", "const", "select"}
