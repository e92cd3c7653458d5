# SPDX-License-Identifier: BSD-3-Clause
"""Random jobs for crux-shard, with PyTorch's answers: shard_random.py FOLDER...

The name of a folder is its seed. The model is many short chains of ops, each a block with inputs of its own, and the
output is their results side by side. So one run tries some hundred ops, and a difference still points at one chain.
cases.json lists the chains, and options that suit the job. The status is 77 without PyTorch.
"""

import json
import math
import random
import sys
import warnings
from collections import namedtuple
from pathlib import Path

try:
    import numpy as np
    import torch
except ImportError as error:
    print(error, file=sys.stderr)
    sys.exit(77)

from shard_moves import MOVES, need
from shard_torch import EXACT, OPS, Layer

INPUTS_OF_A_CHAIN, MOVES_OF_A_CHAIN = 3, 5

# Small fields have the awkward shards. Every fourth job has fewer and larger ones, which pass the kernels' blocks.
Scale = namedtuple("Scale", "inputs elements lengths widths")
SMALL = Scale(64, 6000, [1, 2, 3, 4, 5, 6, 7, 9, 12], [1, 2, 3, 5, 8, 9, 17])
LARGE = Scale(30, 150_000, [1, 3, 8, 16, 21, 33, 48, 70, 131, 260], [1, 4, 7, 16, 24, 33, 64, 100])


def draw(*shape):
    return torch.randn(shape, dtype=torch.float32).double()


def dense(x):
    """PyTorch's own batch_norm has a wrong gradient for some strides of dimensions of length 1."""
    return x.clone(memory_format=torch.contiguous_format)


class Chain(random.Random):
    def __init__(self, name, job):
        super().__init__(job.getrandbits(64))
        self.name, self.job, self.closed = name, job, False
        self.layers, self.inputs, self.domains, self.weights, self.values = [], {}, {}, {}, {}
        while True:
            lengths = self.choices(job.scale.lengths, k=self.choice([1, 2, 2, 3, 3, 4]))
            first = self.randrange(len(lengths))
            lengths[first] = self.choice([job.length, job.length, lengths[first]])
            if job.batch * math.prod(lengths) <= job.scale.elements:
                break
        self.last = self.new_input([job.batch, *lengths], first + 1)

    # ---- What the moves use ----

    @property
    def shape(self):
        return list(self.values[self.last].shape)

    def some(self, **keys):
        return {name: value for name, value in keys.items() if self.random() < 0.5}

    def width(self):
        return self.choice(self.job.scale.widths)

    def sizes(self, axes, low, high):
        return self.choice([self.randint(low, high), [self.randint(low, high) for _ in range(axes)]])

    def dimension(self):
        return self.randrange(-len(self.shape), len(self.shape))

    def dimensions(self, most):
        count = len(self.shape)
        return [d - self.choice([0, count]) for d in self.sample(range(count), self.randint(1, min(most, count)))]

    def need_mild(self, *labels):
        """The gradient of a saturated softmax is a difference of equal numbers, which huge operands then magnify."""
        need(all(self.values[label].abs().max() < 10 for label in labels))

    def new_input(self, shape, first=None):
        name, others = f"{self.name}_{len(self.inputs)}", [d for d in range(1, len(shape)) if d != first]
        self.domains[name] = ([first] if first else []) + self.sample(others, self.randint(0, len(others)))
        x = draw(*shape)  # Halves give ties, and values that lie just on a kink or a radius.
        self.values[name] = self.inputs[name] = (2 * x).round() / 2 if self.random() < 0.3 else x
        return name

    def other(self, shape):
        """An operand: an earlier result, an input with a domain of its own, a parameter or a constant."""
        need(shape and math.prod(shape) <= self.job.scale.elements)
        earlier = [name for name, x in self.values.items() if list(x.shape) == shape and x.is_floating_point()]
        if earlier and self.random() < 0.4:
            return self.choice(earlier)
        if shape[0] == self.job.batch and len(self.inputs) < INPUTS_OF_A_CHAIN and self.random() < 0.7:
            return self.new_input(shape)
        last = self.last
        if math.prod(shape) < 10 and self.random() < 0.5:
            made = self.add("const", shape=shape, value=[self.randint(-40, 40) / 16 for _ in range(math.prod(shape))])
        else:
            made = self.add("param", shape=shape)
        self.last = last
        return made

    def add(self, op, *operands, results=1, **keys):
        name = f"v{len(self.layers)}"
        labels = [name + "abc"[r] for r in range(results)] if results > 1 else [name]
        reads = {} if op in ("param", "const") else {"in": list(operands or [self.last])}
        self.layers.append({"op": op, "name": name, **reads, "as": labels, **keys})
        self.values |= self.apply(self.layers[-1], self.values, self.weights, True)
        for label in labels:
            y = self.values[label]
            need(0 < y.numel() <= self.job.scale.elements and y.dim() <= 8 and y.abs().max() < 1e4)
        self.last = labels[0]
        return labels if results > 1 else name

    # ---- Running ----

    def apply(self, layer, values, weights, training):
        def weight(suffix, *shape):
            name = ".".join(filter(None, [self.name, layer["name"], suffix]))
            if name not in weights:
                fresh = draw(*shape) / (math.sqrt(math.prod(shape[1:])) if suffix else 1)
                weights[name] = (fresh.abs() + 0.5 if suffix == "running_var" else fresh).float().double()
            return weights[name]

        operands = [values[x] if isinstance(x, str) else torch.tensor(float(x)) for x in layer.get("in", [])]
        y = OPS[layer["op"]](Layer(layer, weight, training), *operands)
        return dict(zip(layer["as"], y if isinstance(y, tuple) else [y], strict=True))

    def run(self, training, seed, noise=0.0):
        """The result, and the gradients of its product with `seed`. Noise stands in for rounding."""
        leaves = {name: x.clone().requires_grad_() for name, x in (self.inputs | self.weights).items()}
        values = dict(leaves)
        for layer in self.layers:
            for label, y in self.apply(layer, values, leaves, training).items():
                y = dense(y)
                if y.requires_grad:
                    y.register_hook(dense)
                inexact = noise and y.is_floating_point() and layer["op"] not in EXACT
                values[label] = y + noise * y.detach().abs().max() * torch.randn_like(y) if inexact else y
        y = values[self.last]
        torch.autograd.backward(y, seed)
        return y.detach(), {name: torch.zeros_like(x) if x.grad is None else x.grad for name, x in leaves.items()}

    def check_conditioning(self):
        """A kink, a near tie or a cancellation would make rounding look like a fault."""
        seed = torch.randn_like(self.values[self.last])
        for training in {True, all(layer["op"] != "batch_norm" for layer in self.layers)}:
            y, gradients = self.run(training, seed)
            largest = max(g.abs().max() for g in gradients.values())
            need(y.abs().max() > 1e-2 and 1e-2 < largest < 1e3)
            for _ in range(2):
                near, near_gradients = self.run(training, seed, 2e-7)
                need((near - y).abs().max() < 1e-5 * y.abs().max())
                need(all((near_gradients[name] - g).abs().max() < 1e-5 * largest for name, g in gradients.items()))

    def try_move(self, move):
        kept = {name: getattr(self, name).copy() for name in ("layers", "inputs", "domains", "weights", "values")}
        kept |= {"last": self.last, "closed": self.closed}
        try:
            move(self)
            self.check_conditioning()
        except (ValueError, RuntimeError, IndexError, AssertionError):
            vars(self).update(kept)
            return False
        return True

    def grow(self):
        made = 0
        while made < MOVES_OF_A_CHAIN and not self.closed and self.values[self.last].numel() > 1 or not made:
            move = self.choice(MOVES)
            made += any(self.try_move(move) for _ in range(4))
        self.add("reshape", shape=[self.job.batch if self.shape[:1] == [self.job.batch] else 1, -1])
        return self


class Job(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        torch.manual_seed(seed)
        self.scale, self.chains = LARGE if seed % 4 == 3 else SMALL, []
        self.batch, self.length = self.choice([1, 2, 2, 3]), self.choice(self.scale.lengths[4:8]) + 2
        while sum(len(chain.inputs) for chain in self.chains) + INPUTS_OF_A_CHAIN < self.scale.inputs:
            self.chains.append(Chain(f"c{len(self.chains)}", self).grow())

    def model(self):
        """The input `all` gives the output its batch, and lets any mesh have three domain axes."""
        inputs = {name: {"domain": domain} for c in self.chains for name, domain in c.domains.items()}
        layers = [{"op": c.name, "name": c.name, "in": list(c.inputs), "as": c.name} for c in self.chains]
        layers.append({"op": "reshape", "in": "all", "shape": [0, 1], "as": "all"})
        return {
            "inputs": inputs | {"all": {"domain": [1, 2, 3]}},
            "blocks": {c.name: {"inputs": list(c.inputs), "layers": c.layers} for c in self.chains},
            "layers": [*layers, {"op": "concat", "in": [*(c.name for c in self.chains), "all"], "dim": 1}],
        }

    def options(self, mesh):
        words = ["--mesh", mesh]
        ranks = int(mesh.partition("domain=")[2].partition("x")[0] or 1)
        if ranks > 1 and self.random() < 0.7:
            cuts = sorted(self.choice([0, 1, 2, self.randint(0, self.length), self.length]) for _ in range(ranks - 1))
            words += ["--split", ",".join(map(str, np.diff([0, *cuts, self.length])))]
        for option in (
            ["--tile", str(self.choice(self.scale.lengths[3:5] if self.scale is LARGE else [2, 3, 5]))],
            ["--recompute"],
            ["--shard-params"],
        ):
            words += option if self.random() < 0.4 else []
        return words

    def write(self, folder):
        """With the loss sum(output x target), the target is the gradient of the output."""
        arrays, expected, cases, targets = {"all": torch.zeros(self.batch, 1, 1, 1)}, {}, [], []
        for chain in self.chains:
            y = chain.values[chain.last]
            targets.append(draw(self.batch, y.shape[1]))
            seed = targets[-1].sum_to_size(y.shape)
            expected[f"output.{chain.name}"], gradients = chain.run(True, seed)
            expected[f"infer.{chain.name}"] = chain.run(False, seed)[0]
            gradients = {
                f"input.{n}" if n in chain.inputs else n: g for n, g in gradients.items() if "running" not in n
            }
            expected |= gradients
            arrays |= chain.inputs
            shapes = {name: [list(x.shape), chain.domains[name]] for name, x in chain.inputs.items()}
            cases.append({"name": chain.name, "gradients": list(gradients), "inputs": shapes, "layers": chain.layers})
        arrays["target"] = torch.cat([*targets, torch.zeros(self.batch, 1)], 1)
        model = self.model()
        product = [{"op": "mul", "in": ["y", "t"]}, {"op": "sum"}]
        model["blocks"]["product"] = {"inputs": ["y", "t"], "layers": product}
        data = {name: f"{name}.npy" for name in arrays}
        job = {"model": model, "weights": "weights.safetensors", "data": data, "loss": "product"}
        meshes = ["domain=2", "domain=3", "domain=4", "domain=2x2", "data=2,domain=2", "data=3", "domain=2x1x2"]
        meshes += ["domain=1", "domain=5", "data=2,domain=3", "domain=3x2", "domain=2x2x2", "data=2,domain=2x2"]

        folder.mkdir(exist_ok=True)
        for name, values in arrays.items():
            np.save(folder / data[name], values.float().numpy())
        np.savez(folder / "weights.npz", **{n: w.float().numpy() for c in self.chains for n, w in c.weights.items()})
        np.savez(folder / "expected.npz", **{name: values.numpy() for name, values in expected.items()})
        (folder / "job.yaml").write_text(json.dumps(job, indent=1))
        listed = {"batch": self.batch, "chains": cases, "options": [self.options(mesh) for mesh in meshes]}
        (folder / "cases.json").write_text(json.dumps(listed))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.set_default_dtype(torch.float64)
    for argument in sys.argv[1:]:
        Job(int(Path(argument).name)).write(Path(argument))
