# SPDX-License-Identifier: BSD-3-Clause
"""One rank of crux-shard among many: two steps of training, and the checkpoint, for each family of ops."""

import json
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from . import one_rank
from .harness import Bench, Json

MODELS = Path(__file__).resolve().parents[2] / "examples" / "shard" / "models"
WIDTH = 64
QKV: list[Json] = [{"op": "linear", "name": "qkv", "out": 3 * WIDTH}, {"op": "chunk", "dim": -1, "as": ["q", "k", "v"]}]


def sides_of(ranks: int, axes: int) -> list[int]:
    """Of a mesh that is as near to a cube as powers of two allow."""
    return [2 ** ((int(math.log2(ranks)) + axes - 1 - axis) // axes) for axis in range(axes)]


def training(bench: Bench, job: Json, x: Sequence[int], target: Sequence[int], mesh: str, *options: str) -> list[str]:
    data = {"x": {"random": x}, "target": {"random": target}}
    path = bench.scratch / "one-rank-shard.yaml"
    path.write_text(json.dumps({"data": data, "train": {"steps": 2, "batch": x[0]}} | job))
    return [bench.program("crux-shard"), "train", str(path), "--mesh", mesh, *options]


def layered(*layers: Json, domain: Sequence[int] = (1,)) -> Json:
    return {"model": {"inputs": {"x": {"domain": domain}}, "layers": layers}}


def domain_of(sides: Sequence[int]) -> str:
    return "domain=" + "x".join(map(str, sides))


def unet(axes: int, edge: int, bench: Bench, ranks: int) -> list[str]:
    sides = sides_of(ranks, axes)
    job = {"model": str(MODELS / "unet.yaml"), "args": {"width": 16, "domain": list(range(2, 2 + axes))}}
    field = [1, 1, *(edge * side for side in sides)]
    return training(bench, job, field, field, domain_of(sides))


def neighbourhoods(bench: Bench, ranks: int) -> list[str]:
    sides = sides_of(ranks, 2)
    attention = {"op": "neighborhood_attention", "in": ["q", "k", "v"], "heads": 2, "kernel": 7}
    field = [1, *(128 * side for side in sides), WIDTH]
    job = layered({"op": "layer_norm", "name": "norm"}, *QKV, attention, domain=(1, 2))
    return training(bench, job, field, field, domain_of(sides))


def ring(bench: Bench, ranks: int) -> list[str]:
    tokens = [1, 64 * ranks, WIDTH]
    job = layered(*QKV, {"op": "attention", "in": ["q", "k", "v"], "heads": 2})
    return training(bench, job, tokens, tokens, f"domain={ranks}")


def points(bench: Bench, ranks: int) -> list[str]:
    job = layered(
        {"op": "linear", "name": "features", "out": 16, "as": "y"},
        {"op": "knn", "in": ["x", "x"], "k": 8, "as": ["index", "distance"]},
        {"op": "gather", "in": ["y", "index"]},
        {"op": "mean", "dim": 2},
    )
    return training(bench, job, [1, 128 * ranks, 3], [1, 128 * ranks, 16], f"domain={ranks}")


def weights(options: Sequence[str], bench: Bench, ranks: int) -> list[str]:
    job = layered({"op": "linear", "name": "layer{i}", "out": 1024, "repeat": 4})
    return training(bench, job, [ranks, 64, 1024], [ranks, 64, 1024], f"data={ranks}", *options)


JOBS: dict[str, one_rank.Job] = {
    "unet2d": partial(unet, 2, 256),
    "unet3d": partial(unet, 3, 32),
    "near": neighbourhoods,
    "ring": ring,
    "points": points,
    "weights": partial(weights, []),
    "divided": partial(weights, ["--shard-params"]),
}
CASES = {"one-rank-shard": one_rank.case(JOBS)}
