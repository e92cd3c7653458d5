# SPDX-License-Identifier: BSD-3-Clause
"""One rank of crux-gp among many: a log-likelihood and its gradient by each solver, at equal load a rank."""

import math
import random
import sys
from array import array
from pathlib import Path

from . import one_rank
from .harness import Bench

MODEL = ("--y", "c2", "--kernel", "1*matern32(length=0.5)", "--noise", "0.1", "--no-optimize", "--gradient")
ITERATIVE = ("cg.iterations=20", "cg.rank=100")


def write_rows(path: Path, rows: int) -> None:
    """A noisy wave over the unit square, as .npy. It needs no NumPy, which `--alone` may lack."""
    draw, values = random.Random(0).random, array("d")
    for _ in range(rows):
        a, b = draw(), draw()
        values.extend((a, b, math.sin(6 * (a + b)) + draw() - 0.5))
    header = str({"descr": "<f8" if sys.byteorder == "little" else ">f8", "fortran_order": False, "shape": (rows, 3)})
    path.write_bytes(b"\x93NUMPY\x01\x00\x76\x00" + f"{header:<117}\n".encode() + values.tobytes())


def fit(bench: Bench, solver: str, rows: int, *settings: str) -> list[str]:
    table = bench.scratch / "one-rank-gp.npy"
    write_rows(table, rows)
    sets = [word for setting in settings for word in ("--set", setting)]
    return [bench.program("crux-gp"), "fit", str(table), *MODEL, "--solver", solver, *sets]


JOBS: dict[str, one_rank.Job] = {
    "exact": lambda bench, ranks: fit(bench, "exact", 1024 * math.isqrt(ranks)),  # As much of the matrix,
    "cg": lambda bench, ranks: fit(bench, "cg", 2048 * math.isqrt(ranks), *ITERATIVE),  # as many pairs of rows,
    "ski": lambda bench, ranks: fit(bench, "ski", 32768, *ITERATIVE, f"cg.probes={ranks - 2}"),  # one vector,
    "vfe": lambda bench, ranks: fit(bench, "vfe", 4096 * ranks, "vfe.inducing=200"),  # and as many rows.
}
CASES = {"one-rank-gp": one_rank.case(JOBS)}
