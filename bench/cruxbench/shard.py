# SPDX-License-Identifier: BSD-3-Clause
"""The cases of crux-shard: a step of inference or training beside eager PyTorch, and on ranks beside one worker."""

import json
import statistics
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from . import peer
from .harness import Bench, Case, Failed, Figure, Json, Result, Side, side_of


@dataclass(frozen=True)
class Job:
    data: Mapping[str, Sequence[int]]  # The shapes in its file, which PyTorch is given too.
    quick: Mapping[str, Sequence[int]]
    quick_args: Json = field(default_factory=dict)
    convolutional: bool = False


def field_of(*shape: int) -> dict[str, Sequence[int]]:
    return {"x": shape, "target": shape}


def cloud_of(points: int) -> dict[str, Sequence[int]]:
    return {name: (1, points, width) for name, width in {"points": 3, "normals": 3, "fx": 2, "target": 4}.items()}


def image_of(edge: int) -> dict[str, Sequence[int]]:
    return {"x": (1, 3, edge, edge), "target": (1, 1000)}


def weather_of(rows: int, columns: int) -> dict[str, Sequence[int]]:
    return {"state": (1, 8, rows, columns), "target": (1, 4, rows, columns)}


JOBS = {
    "unet2d-infer": Job({"x": (4, 4, 1024, 1024)}, {"x": (4, 4, 256, 512)}, convolutional=True),
    "resnet-infer": Job({"x": (4, 3, 1024, 1024)}, {"x": (4, 3, 256, 512)}, convolutional=True),
    "unet3d-train": Job(field_of(1, 1, 96, 96, 96), field_of(1, 1, 48, 48, 48), convolutional=True),
    "vit-train": Job(image_of(512), image_of(192), {"tokens": 576}),
    "attention-train": Job(field_of(1, 8192, 256), field_of(1, 2048, 256)),
    "transolver-train": Job(cloud_of(50000), cloud_of(6250)),
    "dit-train": Job(weather_of(256, 448), weather_of(96, 128), {"rows": 24, "cols": 32}),
}


def crux_shard(bench: Bench, name: str, ranks: int = 1, workers: int | None = None) -> Json:
    """One run of Crux, with `workers` on each rank."""
    job, workers = JOBS[name], workers or bench.threads
    command = [*bench.launcher(ranks), bench.program("crux-shard"), name.rpartition("-")[2]]
    command += [str(bench.data_file(f"shard/bench/{name}.yaml")), "-o", str(bench.scratch / "shard")]
    if bench.quick:
        settings = {f"data.{key}.random": list(shape) for key, shape in job.quick.items()}
        for key, value in (settings | {f"args.{key}": value for key, value in job.quick_args.items()}).items():
            command += ["--set", f"{key}={json.dumps(value)}"]
    summary = bench.run([*command, "--seed", "1", "--device", bench.device, "--force", "--json", "--quiet"], workers)
    bench.check_workers("crux-shard", summary, ranks * workers)
    if summary["gathers"]:
        raise Failed(f"crux-shard gathered whole tensors in {summary['gathers']}")
    return {
        "seconds": summary["step_seconds"],
        "peak_bytes": sum(summary["runtime"]["peak_rss_bytes"]),
        "parameters": summary["parameters"],
        "losses": summary.get("losses", []),
    }


def pytorch(bench: Bench, name: str, channels_last: bool) -> Json:
    """In a new process each time, as Crux is."""
    request = {"name": name, "data": JOBS[name].quick if bench.quick else JOBS[name].data}
    how = {"channels_last": channels_last, "threads": bench.threads, "cuda": bench.device == "cuda"}
    return bench.run([sys.executable, "-m", "cruxbench.shard_torch", json.dumps(request | how)])


def against_pytorch(name: str, bench: Bench) -> Result:
    jobs = {"crux-shard": partial(crux_shard, bench, name)}
    if peer.takes_part(bench, "torch"):
        jobs["PyTorch"] = partial(pytorch, bench, name, False)
        if JOBS[name].convolutional:
            jobs["PyTorch, channels last"] = partial(pytorch, bench, name, True)
    turns = [{side: job() for side, job in jobs.items()} for _ in range(bench.long_repeats)]
    own, *others = (side_of(side, [turn[side] for turn in turns]) for side in jobs)
    result = Result([Figure("a step", own.median, "s", more_is_better=False)], [own, *others])
    parameters = {side: answer["parameters"] for side, answer in turns[-1].items()}
    if not others:
        result.notes.append(peer.absence(bench, "torch"))
    elif len(set(parameters.values())) > 1:
        result.errors.append(f"the networks are not the same: their numbers of parameters are {parameters}")
    else:
        result.figures += ratios(own, others)
    return result


def ratios(own: Side, others: Sequence[Side]) -> list[Figure]:
    seconds, memory = min(side.median for side in others), min(side.peak_bytes for side in others)
    return [
        Figure("time over PyTorch's", own.median / seconds, "x", 1.5, more_is_better=False),
        Figure("memory over PyTorch's", own.peak_bytes / memory, "x", 1, more_is_better=False),
    ]


def on_ranks(name: str, bench: Bench) -> Result:
    bench.need_cpu()
    bench.launcher(2)
    shapes = {"1 worker": (1, 1), "2 workers": (1, 2), "2 ranks": (2, 1)}
    turns = [
        {side: crux_shard(bench, name, *shape) for side, shape in shapes.items()} for _ in range(bench.long_repeats)
    ]
    for losses in zip(*(answer["losses"] for answer in turns[-1].values()), strict=True):
        if not max(losses) - min(losses) <= 1e-3 * statistics.mean(losses):
            raise Failed(f"1 worker, 2 workers and 2 ranks did not give the same loss, but {losses}")
    one, workers, ranks = (side_of(side, [turn[side] for turn in turns]) for side in shapes)
    figures = [
        Figure("speed-up with 2 workers", one.median / workers.median, "x"),
        Figure("speed-up with 2 ranks", one.median / ranks.median, "x", 1.7),
        Figure("memory of 2 ranks over that of 1", ranks.peak_bytes / one.peak_bytes, "x", more_is_better=False),
    ]
    return Result(figures, [one, workers, ranks])


CASES: dict[str, Case] = {name: partial(against_pytorch, name) for name in JOBS}
CASES |= {f"{name}-ranks": partial(on_ranks, name) for name in JOBS}
