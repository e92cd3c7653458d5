# SPDX-License-Identifier: BSD-3-Clause
"""What all the solvers of crux-gp share: the choice among them, their refusals, the optimiser's stages, status 3."""

import numpy as np
import pytest
from gp_support import FIXED, refused, run, summary, write_curve
from program_support import FULL, read_numbers, sets, write_table

ITERATIVE = ["cg", "ski"]


def write_many(columns, rows=30_001):
    x = np.random.default_rng(0).random((rows, columns))
    np.save("many.npy", np.column_stack([x, np.sin(3 * x[:, 0])]))
    return ("many.npy", "--y", f"c{columns}", "--no-optimize", "--no-plot", "--device", "cpu", *sets("vfe.inducing=10"))


@pytest.mark.parametrize(
    ("columns", "kernel", "solver", "reason"),
    [
        (1, "rbf(length=0.5)", "ski", "grid nodes"),
        (2, "rbf(length=1e-4)", "vfe", "a grid for ski would have"),
        *([(4, "rbf", "vfe", "no GPU"), (1, "rbf + linear", "vfe", "no GPU")] if FULL else []),
    ],
)
def test_auto_beyond_exact_says_why_and_is_saved(columns, kernel, solver, reason):
    done = run("fit", *write_many(columns), "--kernel", kernel, "--noise", 1)
    assert f"solver {solver}: 30001 rows are too many for exact" in done.stderr
    assert reason in done.stderr
    grid = ",".join(["0:1:2"] * columns)
    assert summary("predict", "fit", "--grid", grid, "--variance", "none")["solver"] == solver


def test_a_refusal_names_a_solver_for_that_size():
    table = write_many(4)
    refused("fit", *table, "--solver", "ski", says=["at most 3", "'solver: vfe'"])
    refused("fit", *write_many(1, 600_000), "--solver", "exact", "--kernel", "linear", says=["TB", "'solver: vfe'"])
    write_curve()
    refused("fit", "curve.csv", "--solver", "ski", *sets("ski.grid=[9, 9]"), says=["ski.grid", "2 numbers for 1"])


def test_a_row_needs_only_some_noise():
    t, y = write_curve()
    flags = ("--x", "t", "--y", "y", "--y-error", "e", "--solver", "vfe", "--noise", "fixed(0)", "--no-optimize")
    write_table("errors.csv", t=t, y=y, e=0.1 * (t != t[-1]))
    refused("fit", "errors.csv", *flags, says=["noise", "'solver: exact'"])
    run("fit", "errors.csv", *flags, "--kernel", "rbf + 0.01*white", "--no-plot")


def test_a_learned_noise_keeps_its_floor():
    t = np.linspace(0, 10, 40)
    write_table("clean.csv", t=t, y=np.sin(t))
    found = summary("fit", "clean.csv", "--solver", "vfe", "--kernel", "rbf", "--noise", "1e-9", "--no-plot")
    assert found["parameters"]["noise"] == pytest.approx(1e-4 * np.var(np.sin(t)))
    assert found["optimize"]["at_bound"] == ["noise"]
    assert any("divide by the noise" in warning for warning in found["warnings"])


@pytest.mark.parametrize("solver", ITERATIVE if FULL else ITERATIVE[:1])
def test_the_last_stage_is_adam_on_every_row(solver):
    write_curve(rows=150)
    best = summary("fit", "curve.csv", "--solver", "exact", "-o", "best", "--no-plot")
    flags = ("--solver", solver, "--no-plot", "--force")
    subset = summary("fit", "curve.csv", *flags, *sets("optimize.rows=20"))
    assert (subset["optimize"]["method"], subset["optimize"]["rows"]) == ("lbfgs", 20)
    adam = sets("optimize.rows=all", "optimize.steps=40", "optimize.rate=0.1")
    found = summary("fit", "--from", "fit", *flags, *adam)
    assert (found["optimize"]["method"], found["optimize"]["rows"], found["converged"]) == ("adam", 150, True)
    judged = summary("fit", "--from", "fit", "--solver", "exact", "--no-optimize", "-o", "judged", "--no-plot")
    assert subset["log_likelihood"] < best["log_likelihood"] - 1 < judged["log_likelihood"]


@pytest.mark.parametrize("solver", ITERATIVE)
def test_too_few_iterations_are_status_3_from_the_saved_model_too(solver):
    write_curve()
    flags = (*FIXED, "--solver", solver, *sets("cg.iterations=2", "cg.rank=0"))
    found = summary("fit", "curve.csv", *flags, "--test", "curve.csv", status=3)
    assert (found["converged"], found["mean_error"]) == (False, None)
    assert found["cg"]["iterations"] == 2
    done = run("predict", "fit", "curve.csv", "--variance", "none", status=3)
    assert f"residual of {found['cg']['residual']:.2g} when cg.iterations (2)" in done.stderr


@pytest.mark.parametrize("solver", ITERATIVE if FULL else ITERATIVE[1:])
def test_a_saved_iterative_model(solver):
    write_curve()
    found = summary("fit", "curve.csv", *FIXED, "--solver", solver, "--test", "curve.csv", "--variance", "exact")
    assert found["cg"].keys() == {"iterations", "residual", "rank"}
    assert ("ski" in found) == (solver == "ski")
    assert summary("predict", "fit", "curve.csv", "-o", "out.csv", "--variance", "exact")["sd_error"] == 0
    for name, values in read_numbers("fit/predictions.csv", "mean", "sd").items():
        assert read_numbers("out.csv")[name] == pytest.approx(values, rel=1e-6)

    refused("score", "fit", says=["'solver: exact'"])
    refused("sample", "fit", "curve.csv", "-o", "draws.npy", says=["'solver: vfe'"])
    run("sample", "fit", "--grid", "0:9:2", "--prior", "--draws", 2000, "-o", "draws.npy")
    assert np.load("draws.npy").var(0) == pytest.approx([0.8, 0.8], rel=0.15)


def test_a_coarse_grid_is_warned_of():
    write_curve()
    found = summary("fit", "curve.csv", *FIXED, "--solver", "ski", *sets("ski.grid=8"))
    assert found["ski"]["grid"] == [8]
    assert found["ski"]["interpolation_error"] > found["parameters"]["noise"]
    assert any("interpolation_error" in warning for warning in found["warnings"])
