# SPDX-License-Identifier: BSD-3-Clause
"""The solver cg against the dense model, on any ranks, tiles and devices; and what it says when it falls short."""

import functools
import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from gp_support import DATA, Dense, assert_predictions, needs_data, periodic, run, stationary, summary
from program_support import FULL, full_only, read_numbers, sets, write_table
from test_gp_parallel import problem, write_problem

CG = ("--solver", "cg", "--no-plot", "--force")


def assert_close(found, log_likelihood, expected):
    allowed = 5 * found["log_likelihood_error"] + found["rows"] / 1000
    assert found["log_likelihood"] == pytest.approx(log_likelihood, abs=allowed)
    predicted = read_numbers("fit/predictions.csv", "mean", "sd")
    assert np.max(abs(predicted["mean"] - expected["mean"]) / expected["sd"]) <= 0.1
    assert predicted["sd"] == pytest.approx(expected["sd"], rel=0.05)


def fit_every_kernel(*more, **how):
    write_problem()
    return summary("fit", "model.yaml", *CG, "--gradient", "--variance", "exact", *more, **how)


@functools.cache
def on_one_rank():
    return fit_every_kernel(*sets("cg.tolerance=1e-9", "cg.rank=20"))


# Ranks (0: no launcher), tile, precision, device. With a tile of 100, a rank of three owns nothing.
SAMPLED = [(2, 45, "float64", "cpu"), (3, 100, "float32", "cpu"), (0, 70, "float64", "opencl")]
WHOLE = itertools.product([1, 2, 3, 4], [33], ["float64", "float32"], ["cpu", "opencl"])


@pytest.mark.parametrize(("ranks", "tile", "precision", "device"), [*SAMPLED, *(WHOLE if FULL else [])])
def test_a_seed_gives_the_same_answers_anywhere(ranks, tile, precision, device):
    x, _, error, dense, _ = problem()
    alone, wide = on_one_rank(), precision == "float64"
    flags = sets(f"cg.tolerance={1e-9 if wide else 1e-4}", "cg.rank=20", f"tile={tile}")
    found = fit_every_kernel(*flags, "--precision", precision, "--device", device, ranks=ranks)
    assert found["log_likelihood"] == pytest.approx(alone["log_likelihood"], abs=1e-6 if wide else 0.02)
    assert found["gradient"] == pytest.approx(alone["gradient"], abs=1e-5 if wide else 0.02)
    assert found["log_likelihood"] == pytest.approx(dense.log_likelihood, abs=5 * found["log_likelihood_error"])
    assert found["mean_coefficients"] == pytest.approx(dense.coefficients(), rel=1e-6 if wide else 0.01)
    assert_predictions("fit/predictions.csv", dense.predict(x[131:], error[131:]), within=1e-5 if wide else 0.02)
    assert found["converged"]
    assert found["sd_error"] == 0
    assert {kind for kind, count in found["runtime"]["tasks"].items() if count} == {device}


def test_the_gradient_of_every_kernel_is_right_on_average():
    """That by a period scatters more than the others, by the angle that its column spans."""
    *_, dense, gradient = problem()
    found = fit_every_kernel(*sets("cg.probes=3000", "cg.rank=40"))
    assert 0.02 < found["log_likelihood_error"] < 0.2
    assert found["log_likelihood"] == pytest.approx(dense.log_likelihood, abs=4 * found["log_likelihood_error"])
    angles = {"periodic_1.period.time": np.pi * 20 / 3.7, "periodic_1.period.angle": np.pi * 6 / 6.3}
    assert found["gradient"] == {name: pytest.approx(g, abs=0.2 * angles.get(name, 1)) for name, g in gradient.items()}


def write_field(kernel, length, noise, rows, tests):
    return write_rows(kernel, length, noise, np.random.default_rng(3).uniform(0, 1, (rows + tests, 2)), rows)


def write_rows(kernel, length, noise, x, rows):
    """The first `rows` train. Returns a function for the dense model's log-likelihood and predictions."""
    random, columns = np.random.default_rng(4), x.shape[1]
    y = np.sin(5 * x.sum(1)) + noise**0.5 * random.normal(size=len(x))
    for name, part in (("train.csv", slice(rows)), ("test.csv", slice(rows, None))):
        write_table(name, **{f"x{k}": x[part, k] for k in range(columns)}, y=y[part])
    model = {"data": "train.csv", "y": "y", "kernel": f"1*{kernel}(length={length})", "noise": noise, "mean": "zero"}
    Path("model.yaml").write_text(json.dumps(model | {"optimize": {"method": "none"}}))

    def dense():
        fitted = Dense(lambda p, a, b: stationary(kernel, a, b, length), {"noise": noise}, x[:rows], y[:rows], 0.0)
        return fitted.log_likelihood, fitted.predict(x[rows:])

    return dense


def worst_sd(expected):
    return np.max(abs(read_numbers("fit/predictions.csv", "sd")["sd"] / expected["sd"] - 1))


def test_smooth_data_take_a_short_factor_and_its_variances():
    log_likelihood, expected = write_field("rbf", 0.4, 0.01, 700, 40)()
    found = summary("fit", "model.yaml", *CG, "--test", "test.csv")
    assert_close(found, log_likelihood, expected)
    assert 20 < found["cg"]["rank"] < 100
    assert found["cg"]["iterations"] <= 3
    assert 0 < found["sd_error"] <= worst_sd(expected) + 1e-4 < 0.002


def test_rough_data_take_no_factor_and_their_neighbours_variances():
    log_likelihood, expected = write_field("matern12", 0.01, 0.1, 600, 20)()
    found = summary("fit", "model.yaml", *CG, "--test", "test.csv")
    assert_close(found, log_likelihood, expected)
    assert found["cg"]["rank"] == 0
    assert 0 < found["sd_error"] < 0.002


def test_poor_estimates_give_way_to_solving_every_row():
    log_likelihood, expected = write_field("rbf", 1, 0.1, 1000, 20)()
    found = summary("fit", "model.yaml", *CG, "--test", "test.csv", *sets("cg.rank=2"))
    assert_close(found, log_likelihood, expected)
    assert found["sd_error"] == 0
    assert worst_sd(expected) < 0.002


@full_only
def test_poor_estimates_of_too_many_rows_are_a_warning():
    _, expected = write_field("rbf", 1, 0.1, 1500, 1025)()
    found = summary("fit", "model.yaml", *CG, "--test", "test.csv", *sets("cg.rank=2"))
    assert 0.05 < found["sd_error"] <= worst_sd(expected) + 0.002
    assert any("--variance exact" in warning for warning in found["warnings"])
    assert summary("predict", "fit", "test.csv", "-o", "out.csv", "--variance", "exact")["sd_error"] == 0
    assert read_numbers("out.csv", "sd")["sd"] == pytest.approx(expected["sd"], rel=0.002)


def test_the_one_bad_estimate_among_many_is_found():
    """The nearest rows to a test row in the gap are all on one side. Rows before the data have such variances too."""
    clumps = np.concatenate([np.linspace(0, 0.02, 600), np.linspace(0.4, 0.42, 600)])
    tests = np.concatenate([np.linspace(-1, 0.02, 1030), [0.17]])
    _, expected = write_rows("matern12", 1, 0.1, np.concatenate([clumps, tests])[:, None], len(clumps))()
    found = summary("fit", "model.yaml", *CG, "--test", "test.csv", *sets("cg.rank=0"))
    assert np.sum(abs(read_numbers("fit/predictions.csv", "sd")["sd"] / expected["sd"] - 1) > 0.02) == 1
    assert found["sd_error"] == pytest.approx(worst_sd(expected), rel=0.01)
    assert any("--variance exact" in warning for warning in found["warnings"])


@full_only
def test_a_few_variances_that_the_pivots_make_too_small_are_noticed():
    """Beside a pivot they take the rough term for known. The neighbours span too few periods to do better."""
    x = np.concatenate([np.random.default_rng(5).uniform(0, 300, 2000), np.linspace(-20, 350, 1000)])[:, None]
    write_rows("rbf", 1, 0.01, x, 2000)
    kernel = "1*periodic(length=0.7, period=11)*rbf(length=200) + 0.05*matern32(length=2)"
    assert summary("fit", "model.yaml", *CG, "--kernel", kernel, "--test", "test.csv")["sd_error"] == 0

    def covariance(_, a, b):
        return periodic(a, b, 0.7, 11) * stationary("rbf", a, b, 200) + 0.05 * stationary("matern32", a, b, 2)

    assert worst_sd(Dense(covariance, {"noise": 0.01}, x[:2000], np.zeros(2000), 0.0).predict(x[2000:])) < 0.002


def test_one_row_near_rough_data_does_not_get_the_variance_of_those_far_away():
    x = np.concatenate([np.linspace(0, 1, 100), np.linspace(2, 3, 400), [0.5]])[:, None]
    _, expected = write_rows("matern12", 0.005, 0.1, x, 100)()
    assert summary("fit", "model.yaml", *CG, "--test", "test.csv")["cg"]["rank"] == 0
    assert worst_sd(expected) < 1e-6


def test_a_loose_tolerance_does_not_reach_the_variances():
    """They are a thousandth of the prior's, so that this tolerance alone would make them many times too large."""
    _, expected = write_field("rbf", 0.5, 0.01, 500, 5)()
    found = summary("fit", "model.yaml", *CG, "--test", "test.csv", *sets("cg.rank=0", "cg.tolerance=0.03"))
    assert worst_sd(expected) < 0.002
    of_the_fit, of_the_means = found["warnings"]
    assert of_the_fit.startswith("cg.tolerance")
    assert "(mean_error)" in of_the_means


@pytest.mark.parametrize(
    ("solver", "precision", "noise", "settings", "ranks", "mend"),
    [
        ("cg", "float64", 0.02, ["cg.rank=0", "cg.tolerance=0.005"], 2, "a smaller one"),
        ("ski", "float32", 1.5e-3, [], 0, "float64"),
        pytest.param("cg", "float32", 1.5e-3, [], 0, "float64", marks=full_only),
    ],
)
def test_a_mean_that_is_off_says_by_how_much(solver, precision, noise, settings, ranks, mend):
    _, expected = write_field("rbf", 0.8, noise, 1000, 100)()

    def errors(*more):
        found = summary("fit", "model.yaml", *CG, "--solver", solver, "--test", "test.csv", *more, ranks=ranks)
        worst = max(abs(read_numbers("fit/predictions.csv", "mean")["mean"] - expected["mean"]) / expected["sd"])
        return found["mean_error"], worst, [text for text in found["warnings"] if "mean_error" in text]

    said, worst, warnings = errors("--precision", precision, *sets(*settings))
    assert worst > 0.1
    assert said == pytest.approx(worst, rel=0.1 if precision == "float64" else 0.5)
    assert [mend in text for text in warnings] == [True]
    assert errors() == (pytest.approx(0, abs=0.1), pytest.approx(0, abs=0.1), [])


@pytest.mark.parametrize(("noise", "spoiled"), [(1e-4, True), (1e-2, False)])
def test_exact_too_says_when_float32_spoils_a_deviation(noise, spoiled):
    _, expected = write_field("rbf", 0.8, noise, 1000, 100)()
    found = summary(
        "fit", "model.yaml", "--solver", "exact", "--precision", "float32", "--test", "test.csv", "--no-plot"
    )
    assert (worst_sd(expected) > 0.05) == spoiled
    assert ["too well for float32" in text for text in found["warnings"]] == [True] * spoiled


def test_variances_below_the_rounding_of_float32_are_a_warning():
    write_field("rbf", 3, 1e-4, 400, 5)
    found = summary("fit", "model.yaml", *CG, "--test", "test.csv", "--precision", "float32", status=(0, 3))
    assert found["sd_error"] > 0.05
    assert any("sd_error" in warning and "float64" in warning for warning in found["warnings"])


def test_rows_that_float32_cannot_place_are_a_warning():
    """The solved rows share the error, so no check can see it."""
    x = np.random.default_rng(3).uniform(0, 10, 200) + 1e6 * (np.arange(200) % 2)
    _, expected = write_rows("matern12", 1, 0.01, x[:, None], 160)()
    found = summary("fit", "model.yaml", *CG, "--test", "test.csv", "--precision", "float32")
    assert worst_sd(expected) > 0.05
    assert any(warning.startswith("x0 spans 1e+06 of the kernel's lengths") for warning in found["warnings"])


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (sets("cg.iterations=3"), "when cg.iterations (3) ran out"),
        ((*sets("cg.tolerance=1e-9"), "--precision", "float32"), "rounding stopped conjugate gradients"),
    ],
)
def test_not_converging_is_status_3(flags, says):
    write_field("matern32", 0.3, 0.01, 200, 5)
    done = run("fit", "model.yaml", *CG, *flags, "--json", status=3)
    found = json.loads(done.stdout)
    assert says in done.stderr
    assert not found["converged"]
    assert found["cg"]["residual"] > (1e-7 if "float32" in flags else 1e-3)


def test_variances_that_ran_out_of_iterations_say_so():
    write_field("rbf", 0.3, 0.01, 300, 20)
    summary("fit", "model.yaml", *CG, *sets("cg.rank=0", "cg.iterations=8"), status=3)
    done = run("predict", "fit", "test.csv", "--json", status=3)
    assert json.loads(done.stdout)["sd_error"] > 0.05
    assert "(sd_error), since conjugate gradients ran out of cg.iterations" in done.stderr


ESTIMATED = [(3, "float64", "cpu")]
ALL_ESTIMATED = itertools.product([1, 2, 4], ["float64", "float32"], ["cpu", "opencl"])


@pytest.mark.parametrize(("ranks", "precision", "device"), [*ESTIMATED, *(ALL_ESTIMATED if FULL else [])])
def test_a_saved_model_estimates_its_variances_anywhere(ranks, precision, device):
    _, expected = write_field("matern32", 0.2, 0.05, 600, 24)()
    summary("fit", "model.yaml", *CG, "--precision", precision, *sets("cg.rank=30", "tile=130"))
    found = summary("predict", "fit/model.safetensors", "test.csv", "-o", "out.csv", "--device", device, ranks=ranks)
    assert (found["solver"], found["warnings"]) == ("cg", [])
    assert 0 < found["sd_error"] < 0.002
    assert_predictions("out.csv", expected, within=1e-3 if precision == "float64" else 0.02)


@full_only
@pytest.mark.parametrize("ranks", [0, 2])
def test_adam_with_fixed_probes_reaches_the_optimum_of_all_rows(ranks):
    write_field("matern32", 0.3, 0.01, 200, 1)
    best = summary("fit", "model.yaml", "--no-plot", *sets("optimize.method=auto"))
    steps = sets("optimize.method=auto", "optimize.rows=all", "optimize.steps=30", "cg.rank=20", "cg.probes=32")
    found = summary("fit", "model.yaml", *CG, *steps, ranks=ranks)
    assert (found["optimize"]["method"], found["optimize"]["rows"]) == ("adam", 200)
    exact = summary("fit", "fit/fitted.yaml", "--solver", "exact", "--no-optimize", "--no-plot", "-o", "exact")
    assert exact["log_likelihood"] == pytest.approx(best["log_likelihood"], abs=0.3)


@full_only
def test_ranks_exchange_only_vectors():
    """A product sends each rank's rows of the block to the other, and their sums back."""
    rows, columns = 1000, 17
    write_field("matern12", 0.3, 0.01, rows, 1)

    def sent(iterations):
        flags = sets(f"cg.iterations={iterations}", "cg.rank=10", "tile=125")
        return summary("fit", "model.yaml", *CG, *flags, ranks=2, status=3)["runtime"]["mpi_bytes"]

    few, more, block = sent(2), sent(6), 8 * rows * columns
    assert 2 * block <= (more - few) / 4 <= 2.2 * block
    assert few < 10 * block


@full_only
def test_memory_is_linear_in_the_rows():
    peaks = []
    for rows in (500, 10_000, 40_000):
        write_field("matern12", 0.3, 0.01, rows, 1)
        found = summary("fit", "model.yaml", *CG, *sets("cg.iterations=1", "cg.rank=100"), status=3)
        peaks.append(found["runtime"]["peak_rss_bytes"][0])
    assert peaks[2] - peaks[0] < 40_000 * 8 * 300 + 30e6
    assert peaks[2] - peaks[0] < 4.5 * (peaks[1] - peaks[0]) + 10e6


def known(case):
    return json.loads((DATA / "cases" / "expected.json").read_text())[case]


@needs_data
@pytest.mark.parametrize("case", ["plane", *(["kin4k"] if FULL else [])])
def test_published_data(case):
    found = summary("fit", DATA / "cases" / f"{case}.yaml", *CG)
    assert_close(found, known(case)["log_likelihood"], read_numbers(DATA / "cases" / f"{case}.csv"))
    if case == "kin4k":
        assert found["cg"]["iterations"] == pytest.approx(45, abs=5)
        assert found["log_likelihood_error"] == pytest.approx(11, rel=0.4)


@needs_data
@full_only
@pytest.mark.parametrize("case", ["kin4k", "plane"])
def test_the_gradient_of_twenty_seeds(case):
    model = (DATA / "cases" / f"{case}.yaml").read_text().replace("../", f"{DATA}/")
    Path("model.yaml").write_text("".join(line for line in model.splitlines(True) if not line.startswith("test:")))
    fits = [summary("fit", "model.yaml", *CG, "--gradient", "--seed", seed) for seed in range(20)]
    for name, exact in known(case)["gradient"].items():
        values = [fit["gradient"][name] for fit in fits]
        assert np.mean(values) == pytest.approx(exact, abs=4 * np.std(values, ddof=1) / 20**0.5), name
    scatter = np.std([fit["log_likelihood"] for fit in fits], ddof=1)
    assert scatter == pytest.approx(np.mean([fit["log_likelihood_error"] for fit in fits]), rel=0.5)
