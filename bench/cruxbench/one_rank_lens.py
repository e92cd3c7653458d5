# SPDX-License-Identifier: BSD-3-Clause
"""One rank of crux-lens among many, on the model of `demo`."""

from . import one_rank
from .harness import Bench
from .lens import QUICK_FIT, model_of


def command(bench: Bench, verb: str, *entries: str) -> list[str]:
    options = [word for entry in entries for word in ("--set", f"fit.{entry}")]
    return [bench.program("crux-lens"), verb, str(model_of(bench, "demo")), *options]


def fit(bench: Bench, ranks: int) -> list[str]:
    """A rank has 4 starts, 2 draws of SVI and one chain, for the default numbers of steps."""
    load = f"map.starts={4 * ranks}", f"svi.draws={2 * ranks}", f"hmc.chains={ranks}"
    return command(bench, "fit", *(QUICK_FIT if bench.quick else ()), *load)


def batch(bench: Bench, ranks: int) -> list[str]:
    """A rank has two systems, and takes them to a short search's MAP."""
    short = "stages=[map]", "map.starts=8", "map.steps=30", "map.polish=1", "map.retry=false", "plots=false"
    return [*command(bench, "batch", *short), "--simulate", str(2 * ranks)]


CASES = {"one-rank-lens": one_rank.case({"fit": fit, "batch": batch})}
