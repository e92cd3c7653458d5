# SPDX-License-Identifier: BSD-3-Clause
"""The moves of shard_random.py. Each adds an op with random keys to a chain, and the layers that make its other
operands. A move need not suit the chain's shape: if it raises, or PyTorch does, it is taken back."""

import math
import string


def divisors(n):
    return [d for d in range(1, n + 1) if n % d == 0]


def need(condition):
    if not condition:
        raise ValueError("the move does not suit the shape")


def spatial(c):
    need(3 <= len(c.shape) <= 5)
    return len(c.shape) - 2


# ---- Windows ----


def conv(c, transposed=False):
    axes, groups = spatial(c), c.choice([1, *divisors(c.shape[1])])
    keys = {
        "out": groups * (c.width() if groups < 5 else c.randint(1, 2)),
        "groups": groups,
        "kernel": c.sizes(axes, 1, 5),
    }
    keys |= c.some(stride=c.sizes(axes, 1, 4), dilation=c.sizes(axes, 1, 4), padding=c.sizes(axes, 0, 6), bias=False)
    if transposed:
        return c.add("conv_transpose", **keys, **c.some(output_padding=c.sizes(axes, 0, 2)))
    if c.random() < 0.3:
        keys |= {"padding": "same", "stride": 1}
    return c.add("conv", **keys, padding_mode=c.choice(["zeros", "reflect", "replicate", "circular"]))


def conv_transpose(c):
    conv(c, True)


def conv_then_batch_norm(c):
    conv(c, c.random() < 0.3)
    c.add("batch_norm", **c.some(affine=False))


def stage(c):
    """As networks have them, and wide enough for the special paths."""
    spatial(c)
    keys = {"out": c.choice([16, 20, 32, 48]), "kernel": 3, "padding": c.choice([1, 1, 0, 2])}
    c.add("conv", **keys)
    norm(c)
    function(c)
    c.add("conv", **keys, **c.some(padding_mode=c.choice(["reflect", "circular"]), bias=False))


def pool(c):
    axes, op = spatial(c), c.choice(["max_pool", "avg_pool"])
    own = {"dilation": c.sizes(axes, 1, 3)} if op == "max_pool" else {"count_include_pad": False}
    keys = c.some(stride=c.sizes(axes, 1, 4), padding=c.sizes(axes, 0, 2), ceil_mode=True, **own)
    c.add(op, kernel=c.sizes(axes, 1, 5), **keys)


def pad(c):
    mode = c.choice(["constant", "reflect", "replicate", "circular"])
    keys = {"mode": mode} | (c.some(value=1.5) if mode == "constant" else {})
    if c.random() < 0.2:
        return c.add("pad", multiple=c.sizes(spatial(c), 1, 8), **keys)
    padded = c.randint(1, len(c.shape)) if mode == "constant" else spatial(c)
    return c.add("pad", pad=[c.choice([-2, -1, 0, 0, 1, 2, 3, 7]) for _ in range(2 * padded)], **keys)


def interpolate(c):
    axes, mode = spatial(c), c.choice(["nearest", "linear", "cubic"])
    keys = {"mode": mode} | ({} if mode == "nearest" else c.some(align_corners=True))
    factors = [c.choice([0.25, 0.5, 0.7, 1, 1.5, 2, 2.7, 3]) for _ in range(axes)]
    if c.random() < 0.7:
        sizes = [{"size": c.sizes(axes, 1, 20)}, {"scale_factor": factors}, {"scale_factor": factors[0]}]
        return c.add("interpolate", **keys, **c.choice(sizes))
    return c.add("interpolate", c.last, c.other([c.shape[0], 2, *(c.randint(1, 20) for _ in range(axes))]), **keys)


def crop_like(c):
    spatial(c)
    c.add("narrow", c.last, c.other([c.shape[0], 1, *(c.randint(1, n) for n in c.shape[2:])]))


# ---- Elements and statistics ----


def function(c):
    keys = {
        "gelu": c.some(approximate="tanh"),
        "leaky_relu": c.some(negative_slope=c.choice([0.2, -0.5, 0])),
        "elu": c.some(alpha=0.6),
        "softplus": c.some(beta=2.5, threshold=1.5),
        # No value lies on these bounds, where the versions of PyTorch disagree.
        "clamp": c.choice([{"min": -0.3}, {"max": 0.4}, {"min": -0.1, "max": 0.7}]),
        "prelu": c.some(num_parameters=c.shape[1]) if len(c.shape) > 1 else {},
        **{op: {} for op in ("relu", "silu", "sigmoid", "tanh", "exp", "log", "sqrt", "abs", "sin", "cos")},
    }
    op = c.choice(list(keys))
    if op in ("log", "sqrt"):
        c.add("sigmoid")
    c.add(op, **keys[op])


def arithmetic(c):
    x, shape, op = c.last, c.shape, c.choice(["add", "sub", "mul", "div"])
    narrower = [c.choice([n, n, 1]) for n in shape[c.choice([0, 0, c.randint(0, len(shape))]) :]]
    wider = [c.choice([3, 1]) if n == 1 else c.choice([n, 1]) for n in shape]
    y = c.choice([-0.7, 2]) if c.random() < 0.15 else c.other(c.choice([shape, narrower, wider]))
    x, y = c.sample([x, y], 2)
    c.add(op, x, c.add("exp", y) if op == "div" and isinstance(y, str) else y)


def norm(c):
    op = c.choice(["layer_norm", "rms_norm", "group_norm", "instance_norm", "batch_norm"])
    keys = {"groups": c.choice(divisors(c.shape[1]))} if op == "group_norm" else {}
    c.add(op, **keys, **c.some(affine=op == "instance_norm", eps=0.01))


def reduction(c):
    x, op = c.last, c.choice(["sum", "mean", "amax", "amin", "var"])
    keys = {"dim": c.dimensions(2)} if c.random() < 0.9 else {}
    if c.random() < 0.5:
        return c.add(op, **keys, **(c.some(correction=c.choice([0, 2])) if op == "var" else {}))
    return c.add(c.choice(["add", "mul"]), *c.sample([x, c.add(op, keepdim=True, **keys)], 2))


def softmax(c):
    c.add(c.choice(["softmax", "log_softmax"]), dim=c.dimension())


def classes(c):
    x, count = c.last, c.shape[1]
    c.add("argmax", dim=1)
    c.add("mul", c.add("one_hot", classes=count), x)


def argmax(c):
    x = c.last
    index = c.add("argmax", keepdim=True, **({"dim": c.dimension()} if c.random() < 0.8 else {}))
    c.add("mul", x, c.add("add", index, 0.5))


def linear(c):
    c.add("linear", out=c.width(), **c.some(bias=False))


def einsum(c):
    x, first = c.last, string.ascii_lowercase[: len(c.shape)]
    length = dict(zip(first, c.shape, strict=True)) | {"y": c.width(), "z": c.randint(1, 3)}
    second = c.sample(list(length), c.randint(1, min(4, len(length))))
    second.sort(key=lambda letter: letter != "a")
    letters = sorted({*first, *second})
    result = c.sample(letters, c.randint(max(len(letters) - 2, 0), len(letters)))
    operands = c.sample([(first, x), ("".join(second), c.other([length[letter] for letter in second]))], 2)
    c.add("einsum", operands[0][1], operands[1][1], equation=f"{operands[0][0]},{operands[1][0]}->{''.join(result)}")


# ---- Shapes ----


def concat(c):
    x, shape, dimension = c.last, c.shape, c.dimension()
    parts = [x]
    for _ in range(c.randint(1, 2)):
        other = [c.choice([shape[0], shape[0], 1]), *shape[1:]]
        other[dimension] = c.choice([1, 2, shape[dimension], 9])
        parts.append(c.other(other))
    c.add("concat", *c.sample(parts, len(parts)), dim=dimension)


def chunk(c):
    dimension = c.dimension()
    parts = c.add("chunk", dim=dimension, results=c.choice([n for n in (2, 3) if c.shape[dimension] % n == 0]))
    c.add(c.choice(["mul", "sub"]), *c.sample(parts, 2))


def shift(c):
    dimension, several = c.dimension(), c.dimensions(3)
    start = c.randrange(c.shape[dimension])
    keys = {
        "narrow": {"dim": dimension, "start": start, **c.some(length=c.randint(1, c.shape[dimension] - start))},
        "flip": {"dim": several},
        "roll": {"dim": several, "shift": [c.randint(-25, 25) for _ in several]},
    }
    op = c.choice(list(keys))
    c.add(op, **keys[op])


def view(c):
    count, start = len(c.shape), c.dimension()
    keys = {
        "permute": {"dims": c.sample(range(count), count)},
        "unsqueeze": {"dim": c.randint(-count - 1, count)},
        "flatten": {"start": start, **c.some(end=c.dimension())},
    }
    op = c.choice(list(keys))
    c.add(op, **keys[op])


def reshape(c):
    start = c.randint(0, len(c.shape))
    end = c.randint(start, len(c.shape))
    left, run = math.prod(c.shape[start:end]), []
    for _ in range(c.randint(0, 3)):
        run.append(c.choice(divisors(left)))
        left //= run[-1]
    shape = [*(c.choice([n, 0]) for n in c.shape[:start]), *run, c.choice([left, -1]), *c.shape[end:]]
    c.add("reshape", shape=shape)


# ---- Tokens ----


def tokens(c, x, width):
    return c.add("linear", x, out=width)


def attention(c):
    x, shape, heads, width = c.last, c.shape, c.randint(1, 3), c.width()
    need(len(shape) >= 3 and math.prod(shape[1:-1]) < 1200)
    other = c.other([shape[0], *(c.randint(1, 7) for _ in range(c.randint(1, 2))), 3]) if c.random() < 0.5 else x
    asker, holder = c.sample([x, other], 2)
    q, k, v = tokens(c, asker, heads * width), tokens(c, holder, heads * width), tokens(c, holder, heads * 3)
    c.need_mild(q, k)
    c.add("attention", q, k, c.choice([k, v]), heads=heads, **c.some(causal=True, scale=0.4))


def neighborhood_attention(c):
    x, shape, heads, width = c.last, c.shape, c.randint(1, 2), c.width()
    need(3 <= len(shape) <= 5 and math.prod(shape[1:-1]) < 700)
    kernel = [c.randint(1, min(n, 7)) for n in shape[1:-1]]
    dilation = [c.randint(1, n // k) for n, k in zip(shape[1:-1], kernel, strict=True)]
    operands = [tokens(c, c.other(shape) if c.random() < 0.3 else x, heads * width) for _ in range(3)]
    c.need_mild(*operands)
    c.add("neighborhood_attention", *operands, heads=heads, kernel=kernel, **c.some(dilation=dilation, scale=0.4))


def rope(c):
    heads = c.randint(1, 2)
    tokens(c, c.last, heads * 2 * spatial(c) * c.randint(1, 3))
    c.add("rope", heads=heads, **c.some(theta=50))


def sinusoid(c):
    need(len(c.shape) == 1)
    c.add("sinusoid", out=c.choice([2, 6, 14]), **c.some(max_period=30))


def neighbours(c):
    need(len(c.shape) == 3 and c.shape[1] < 300)
    x, (batch, count, width) = c.last, c.shape
    queries = c.other([batch, c.randint(1, 15), width]) if c.random() < 0.6 else x
    radius = c.some(radius=c.choice([0.5, 1.5]))
    op = "ball_query" if radius else "knn"
    indices, distances = c.add(op, x, queries, k=c.randint(1, min(count, 6)), results=2, **radius)
    rows = c.add("gather", c.choice([x, c.other([batch, count, 2])]), indices)
    c.add("add", rows, c.add("unsqueeze", distances, dim=-1))


def select(c):
    """Later lengths are not known beforehand, so the chain ends with ops that take any."""
    need(len(c.shape) == 3 and c.shape[1] < 400)
    c.need_mild(c.last)
    x = c.add("narrow", dim=0, start=c.randrange(c.shape[0]), length=1)
    c.add("select", x, c.other(c.choice([[1, c.shape[1]], [1, c.shape[1], 1]])))
    for _ in range(c.randint(0, 2)):
        x = c.last
        c.choice(
            [
                lambda x: c.add("attention", x, x, x, heads=1, **c.some(causal=True)),
                lambda x: c.add("sub", x, c.add("mean", dim=1, keepdim=True)),
                lambda x: c.add("softmax", dim=1),
                lambda x: tokens(c, x, 3),
                lambda x: c.add("roll", dim=1, shift=2),
            ]
        )(x)
    c.closed = True


MOVES = [conv, conv, conv_transpose, conv_then_batch_norm, pool, pool, pad, interpolate, interpolate, crop_like]
MOVES += [function, arithmetic, arithmetic, norm, norm, reduction, softmax, classes, argmax, linear, einsum]
MOVES += [concat, chunk, shift, shift, view, view, reshape]
MOVES += [stage, stage, attention, neighborhood_attention, rope, sinusoid, neighbours, select]
