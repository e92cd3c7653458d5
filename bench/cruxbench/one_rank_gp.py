# SPDX-License-Identifier: BSD-3-Clause
"""One rank of crux-gp among many: a log-likelihood and its gradient by each solver, at equal load a rank."""

import math
from collections.abc import Callable

from . import one_rank
from .harness import Bench

MODEL = ("--y", "c2", "--kernel", "1*matern32(length=0.5)", "--noise", "0.1", "--no-optimize", "--gradient")
ITERATIVE = ("cg.iterations=20", "cg.rank=100")


def fit(bench: Bench, solver: str, rows: int, *settings: str) -> list[str]:
    import numpy as np

    random = np.random.default_rng(0)
    x = random.random((rows, 2))
    table = bench.scratch / "one-rank-gp.npy"
    np.save(table, np.column_stack([x, np.sin(6 * x.sum(1)) + random.normal(0, 0.3, rows)]))
    sets = [word for setting in settings for word in ("--set", setting)]
    return [bench.program("crux-gp"), "fit", str(table), *MODEL, "--solver", solver, *sets]


JOBS: dict[str, Callable[[Bench, int], list[str]]] = {
    "exact": lambda bench, ranks: fit(bench, "exact", 1024 * math.isqrt(ranks)),  # As much of the matrix,
    "cg": lambda bench, ranks: fit(bench, "cg", 2048 * math.isqrt(ranks), *ITERATIVE),  # as many pairs of rows,
    "ski": lambda bench, ranks: fit(bench, "ski", 32768, *ITERATIVE, f"cg.probes={ranks - 2}"),  # one vector,
    "vfe": lambda bench, ranks: fit(bench, "vfe", 4096 * ranks, "vfe.inducing=200"),  # and as many rows.
}
CASES = {"one-rank-gp": one_rank.case(JOBS)}
