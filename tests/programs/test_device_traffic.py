# SPDX-License-Identifier: BSD-3-Clause
"""A steady step moves no bulk data between host and device. Each job runs on OpenCL under opencl_trace.c, and the calls
of its last steps are counted. With pytest's -s this prints the counts of doc/gpu-kernels.md."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import lens_fits
import numpy as np
import pytest
from gp_support import GP
from program_support import BUILD, full_only, sets
from shard_support import SHARD, write_job
from spike_support import SPIKE, write_model

LIBRARY = BUILD / "tests/programs/.libs/libopencl_trace.so"
LARGEST_COPY = 4096


def trace_of(program, words):
    """Rows of (kind, amount, kernel)."""
    variables = {"LD_PRELOAD": str(LIBRARY), "CRUX_OPENCL_TRACE": "trace"}
    found = program.summary(*words, "-o", "out", "--device", "opencl", status=(0, 3), env=variables)
    assert found["runtime"]["tasks"]["cpu"] == 0
    rows = (line.split(" ") for line in Path("trace").read_text().splitlines())
    return [(kind, int(amount), kernel) for kind, amount, kernel in rows]


def copies_in(calls):
    return [amount for kind, amount, _ in calls if kind in ("up", "down")]


# ---- Jobs: each writes its inputs for a size, and gives its program and arguments ----


def gp_solve(solver, size):
    random = np.random.default_rng(0)
    x = random.uniform(0, 10, ((64 if solver == "exact" else 640) * size, 2))
    np.save("table.npy", np.column_stack([x, np.sin(x.sum(1)) + 0.3 * random.normal(size=len(x))]))
    model = ["--x", "c0,c1", "--y", "c2", "--kernel", "1*matern32(length=1)", "--noise", "0.1", "--solver", solver]
    shape = sets("cg.rank=8", "cg.probes=4", "cg.iterations=16", f"ski.grid={16 * size}", "vfe.inducing=16")
    return GP, ["fit", "table.npy", *model, "--no-plot", "--no-optimize", *shape]


def gp_learn(solver, size):
    """From an earlier fit, so that no exact stage comes first."""
    GP.run(*gp_solve(solver, size)[1], "--device", "cpu", status=(0, 3))
    steps = sets("optimize.method=adam", "optimize.steps=4", "optimize.rows=all", "cg.iterations=8")
    return GP, ["fit", "--from", "fit", "--no-plot", *steps]


def lens_fit(stages, size):
    lens_fits.write_system(image=np.pad(lens_fits.noisy(lens_fits.ring()), 16 * size - 8))
    start = lens_fits.settings(map__steps=10, map__polish=1, map__retry="false", svi__steps=20, svi__draws=8 * size)
    chains = lens_fits.settings(hmc__chains=4 * size, hmc__warmup=4, hmc__draws=20, hmc__max_rounds=1)
    rest = lens_fits.settings(stages=stages, hmc__max_leapfrog=4)
    return lens_fits.LENS, ["fit", "model.yaml", *start, *chains, *rest]


def spike_run(size):
    """The same neurons fire at any size, since spikes are the result, and do come back."""
    firing = {"model": "iaf_psc_exp", "size": 10, "params": {"I_e": 500}}
    populations = {"firing": firing, "silent": {"model": "iaf_psc_exp", "size": 10_000 * size}}
    connection = {"source": "firing", "target": "silent", "weight": 1, "delay": 1}
    write_model({"t_sim": 30, "populations": populations, "connections": [connection]})
    return SPIKE, ["run", "model.yaml"]


def shard_train(size):
    """Its samples are drawn on the device: those of a file go there once for each use."""
    layers = [
        {"op": "conv", "name": "stem", "out": 16 * size, "kernel": 8, "stride": 8},
        {"op": "permute", "dims": [0, 2, 3, 1]},
        {"op": "layer_norm", "name": "norm", "as": "h"},
        {"op": "attention", "in": ["h", "h", "h"], "heads": 2},
        {"op": "gelu"},
        {"op": "linear", "name": "head", "out": 8},
    ]
    data = {"x": {"random": [1, 16, 64 * size, 64]}, "target": {"random": [1, 8 * size, 8, 8]}}
    model = {"inputs": {"x": {"domain": [2, 3]}}, "layers": layers}
    write_job({"model": model, "data": data, "train": {"steps": 6, "clip_grad_norm": 1}})
    return SHARD, ["train", "job.yaml"]


@dataclass
class Case:
    """Each step launches the kernel `marker` once. The bounds are on the mean of the last `steps`, at any size."""

    job: Callable
    marker: str
    steps: int
    bounds: tuple  # Bytes, launches, read-backs and waits.
    quick: bool = False


CASES = {
    "exact-evaluation": Case(partial(gp_learn, "exact"), "gradient_parts", 2, (512, 250, 6, 8)),
    "vfe-evaluation": Case(partial(gp_learn, "vfe"), "row_slopes", 2, (2048, 120, 10, 16)),
    "cg-evaluation": Case(partial(gp_learn, "cg"), "summarise", 2, (4500, 160, 12, 20)),
    "ski-evaluation": Case(partial(gp_learn, "ski"), "summarise", 2, (4500, 220, 12, 20)),
    "cg-iteration": Case(partial(gp_solve, "cg"), "take_step", 8, (512, 20, 0.5, 0)),
    "ski-iteration": Case(partial(gp_solve, "ski"), "take_step", 8, (512, 32, 0.5, 0)),
    "svi-step": Case(partial(lens_fit, "[map, svi]"), "step_q", 10, (0, 16, 0, 0)),
    "hmc-trajectory": Case(partial(lens_fit, "[map, svi, hmc]"), "accept_ends", 10, (0, 56, 0, 0), quick=True),
    # The clock sets how many steps the host takes in at a time, so these bounds allow for one.
    "spike-step": Case(spike_run, "update_fixed_step", 200, (1500, 8, 8, 2), quick=True),
    "training-step": Case(shard_train, "attention_means", 3, (110_000, 70, 4, 60), quick=True),
}


@pytest.mark.parametrize("size", [1, pytest.param(4, marks=full_only)])
@pytest.mark.parametrize(
    "case", [pytest.param(case, id=name, marks=() if case.quick else full_only) for name, case in CASES.items()]
)
def test_a_steady_step_moves_no_bulk_data(case, size, request):
    calls = trace_of(*case.job(size))
    marks = [k for k, (_, _, kernel) in enumerate(calls) if kernel == case.marker]
    steady = calls[marks[-case.steps - 1] : marks[-1]]
    kinds = Counter(kind for kind, _, _ in steady)
    counts = np.array([sum(copies_in(steady)), kinds["launch"], kinds["down"], kinds["wait"]]) / case.steps
    print(f"\n{request.node.callspec.id}: bytes, launches, read-backs and waits", counts.round(2).tolist())
    assert copies_in(calls), "the trace misses the copies"
    assert max(copies_in(steady), default=0) <= LARGEST_COPY
    assert all(counts <= case.bounds)
