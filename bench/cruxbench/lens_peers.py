# SPDX-License-Identifier: BSD-3-Clause
"""A peer of lens.py, at its best size of batch. Run as: python -m cruxbench.lens_peers PACKAGE MODEL POINTS DEVICE"""

import importlib
import os
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import numpy as np

from .harness import Json
from .lens_system import System, read_system
from .peer import serve

SECONDS = 1.0  # Of one turn, or else one batch.
SMALL_BATCHES = (2, 8)  # On a CPU they keep the planes in the caches.


def turn_taker(package: str, system: System, batch: int) -> Callable[[], Json]:
    import jax

    density = importlib.import_module(f"cruxbench.lens_{package}").density(system, batch)
    points = np.column_stack(list(system.points.values()))
    batches = [density.prepare(points[first : first + batch]) for first in range(0, len(points) - batch + 1, batch)]
    run = density.run.lower(batches[0]).compile()

    def turn() -> Json:
        end, results = time.perf_counter() + SECONDS, list[Json]()
        while time.perf_counter() < end:
            results.append(jax.block_until_ready(run(batches[len(results) % len(batches)])))
        first_pass = results[: len(batches)]
        values = {
            key: np.concatenate([each[key] for each in first_pass]) for key in {"chi2", "gradient"} & {*results[0]}
        }
        return values | {"evaluations": batch * len(results), "batch": batch}

    return turn


def best_turn(package: str, system: System, on_gpu: bool) -> Callable[[], Json]:
    """Tries larger batches until the rate falls, or one batch fills a turn."""
    count = len(next(iter(system.points.values())))
    best, best_rate = None, 0.0
    for batch in [*(size for size in SMALL_BATCHES if size < count and not on_gpu), count]:
        turn = turn_taker(package, system, batch)
        start = time.perf_counter()
        evaluations = turn()["evaluations"]
        rate = evaluations / (time.perf_counter() - start)
        if rate < best_rate:
            break
        best, best_rate = turn, rate
        if evaluations == batch:
            break
    assert best
    return best


def main(package: str, model: str, points: str, device: str) -> None:
    on_gpu = device == "cuda"
    os.environ |= {"JAX_PLATFORMS": "cuda" if on_gpu else "cpu", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    if not on_gpu:  # XLA takes a thread for each core that it may use.
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(os.environ["OMP_NUM_THREADS"])])
    chosen = cache(partial(best_turn, package, read_system(Path(model), Path(points)), on_gpu))
    serve(package, lambda: chosen()())


if __name__ == "__main__":
    main(*sys.argv[1:])
