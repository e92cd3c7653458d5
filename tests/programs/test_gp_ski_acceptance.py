# SPDX-License-Identifier: BSD-3-Clause
"""crux-gp's solver `ski` against dense NumPy models, and the variances from neighbours that it shares with `cg`."""

import json

import numpy as np
import pytest
from gp_support import (
    DATA,
    Dense,
    assert_predictions,
    distance,
    needs_data,
    periodic,
    refused,
    rq,
    run,
    stationary,
    summary,
)
from program_support import full_only, read_numbers, sets, write_table

TIGHT = sets("cg.tolerance=1e-9")


def full(*values):
    return pytest.param(*values, marks=full_only)


def write_rows(x, new, **more):
    """A noisy wave over x, and the test rows. Returns y."""
    y = 2 + np.sin(x.sum(1)) + np.random.default_rng(3).normal(0, 0.3, len(x))
    write_table("rows.csv", **dict(zip("abc", x.T, strict=False)), y=y, **more)
    write_table("new.csv", **dict(zip("abc", new.T, strict=False)))
    return y


def fit(kernel, columns, *more, solver="ski", **how):
    fixed = ("--noise", "0.1", "--no-optimize", "--no-plot", "--force", "--solver", solver)
    return summary(
        "fit", "rows.csv", "--x", ",".join("abc"[:columns]), "--y", "y", "--kernel", kernel, *fixed, *more, **how
    )


def assert_likelihood(found, expected):
    assert abs(found["log_likelihood"] - expected) <= 5 * found["log_likelihood_error"] + found["rows"] / 1000


def image(width, height, share):
    """The pixels that are seen, in no order, and the hidden ones."""
    pixels = np.stack(np.meshgrid(0.3 * np.arange(width), 0.2 * np.arange(height) - 1), -1).reshape(-1, 2)
    inner = np.random.default_rng(1).permutation(pixels[1:-1])
    seen = int(share * len(pixels))
    return np.vstack([inner[:seen], pixels[[0, -1]]]), inner[seen:]


# ---- Interpolation ----


def keys(steps):
    s = abs(steps)
    return np.where(s < 1, 1.5 * s**3 - 2.5 * s**2 + 1, np.where(s < 2, -0.5 * s**3 + 2.5 * s**2 - 4 * s + 2, 0))


def interpolated(kernel, x, counts):
    """W G W^T as a kernel, on a grid that reaches 2 nodes past x."""
    low, step = x.min(0), np.ptp(x, axis=0) / (np.array(counts) - 5)
    nodes = low + step * (np.indices(counts).reshape(len(counts), -1).T - 2)

    def weights(at):
        return keys((at[:, None] - nodes[None]) / step).prod(-1)

    return lambda p, a, b: weights(a) @ kernel(p, nodes, nodes) @ weights(b).T


@pytest.mark.parametrize("counts", [full([23]), full([11, 14]), [7, 9, 8]], ids=str)
def test_a_coarse_grid_gives_the_model_w_g_w(counts):
    """No product of one-dimensional kernels is this one."""
    columns, random = len(counts), np.random.default_rng(2)
    x, new = random.uniform(0, 4, (150, columns)), random.uniform(0.3, 3.7, (20, columns))
    y = write_rows(x, new)

    def kernel(_, a, b):
        return 1.5 * stationary("matern12", a, b, 0.9)

    found = fit("1.5*matern12(length=0.9)", columns, "--mean", "linear", *TIGHT, *sets(f"ski.grid={counts}", "tile=64"))
    run("predict", "fit", "new.csv", "--variance", "exact", "-o", "out.csv")
    dense = Dense(interpolated(kernel, x, counts), {"noise": 0.1}, x, y, "linear")
    assert found["ski"]["grid"] == counts
    assert found["mean_coefficients"] == pytest.approx(dense.coefficients(), rel=1e-6)
    assert_likelihood(found, dense.log_likelihood)
    assert_predictions("out.csv", dense.predict(new), 1e-6)
    worst = abs(kernel({}, x, x) - dense.kernel({}, x, x)).max()
    assert found["ski"]["interpolation_error"] == pytest.approx(worst, rel=0.2)
    assert any("interpolation_error" in warning for warning in found["warnings"]) == (worst > 0.1)


def test_an_automatic_grid_is_close_and_rows_outside_it_use_the_kernel():
    """The first column is a lattice, the second is not, and the kernel ignores the third."""
    random = np.random.default_rng(2)
    x = np.column_stack([random.integers(0, 6, 200), random.uniform(0, 5, 200), random.normal(size=200)])
    new = np.array([[2, 1.234, 50], [5, 4.9, 0], [2.5, 3, 0], [3, 5.5, 0], [-1, 2, 0], [1, 1e6, 0]])
    y = write_rows(x, new)
    found = fit("2*rbf(length=[3, 1], on=[a, b])", 3, "--test", "new.csv")
    dense = Dense(lambda _, a, b: 2 * stationary("rbf", a[:, :2], b[:, :2], [3, 1]), {"noise": 0.1}, x, y)
    assert found["ski"]["grid"] == [6, np.ceil(16 * np.ptp(x[:, 1])) + 5, 1]
    assert 0 < found["ski"]["interpolation_error"] < 1e-4
    assert found["warnings"] == []
    assert_likelihood(found, dense.log_likelihood)
    assert_predictions("fit/predictions.csv", dense.predict(new), 2e-3)


def test_a_grid_that_is_too_coarse_for_the_deviations_says_so():
    """It is fine enough beside the noise, and every row is solved, but for a kernel that lacks the detail in a cell."""
    x, new = np.random.default_rng(2).uniform(0, 1, (800, 1)), np.linspace(0.1, 0.9, 12)[:, None]
    y = write_rows(x, new)
    exact = Dense(lambda _, a, b: stationary("matern12", a, b, 1), {"noise": 0.1}, x, y).predict(new)
    sd = exact["sd"]

    def errors(*more):
        found = fit("1*matern12(length=1)", 1, "--test", "new.csv", *more)
        return found, max(abs(read_numbers("fit/predictions.csv")["sd"] / sd - 1))

    found, worst = errors()
    assert 0.2 < worst <= found["sd_error"] < 2 * worst
    assert 0.2 < max(abs(read_numbers("fit/predictions.csv")["mean"] - exact["mean"]) / sd) <= found["mean_error"]
    assert ["sd_error" in warning and "ski.grid" in warning for warning in found["warnings"]] == [True]
    found, worst = errors(*sets("ski.grid=3000"))
    assert (found["sd_error"], found["warnings"]) == (pytest.approx(0.01, abs=0.01), [])
    assert worst < 0.02


# ---- Lattices ----

RICH = "2*matern32(length=[2, 0.7])*periodic(length=2, period=5, on=a) + 0.5*rq(length=0.4, alpha=2) + 0.3 + 0.02*white"


def rich(_, a, b):
    wave = periodic(a[:, :1], b[:, :1], 2, 5)
    return 2 * stationary("matern32", a, b, [2, 0.7]) * wave + 0.5 * rq(a, b, 0.4, 2) + 0.3


SETTINGS = [
    ((), 0, 1e-6),
    (sets("tile=50", "cg.probes=3"), 3, 1e-6),
    full(sets("cg.probes=2"), 4, 1e-6),
    full(("--precision", "float32", *sets("cg.tolerance=1e-4")), 2, 2e-3),
    full(("--device", "opencl"), 0, 1e-6),
    full(("--device", "opencl", "--precision", "float32", *sets("cg.tolerance=1e-4", "tile=100")), 2, 2e-3),
    full(("--device", "cuda"), 0, 1e-6),
]


@pytest.mark.parametrize(("settings", "ranks", "within"), SETTINGS, ids=str)
def test_a_lattice_is_exact(settings, ranks, within):
    """With the same probes, even the estimates are those of `cg`, whose products use the kernel itself."""
    x, hidden = image(17, 12, 0.8)
    new = np.vstack([hidden[:9], [[1.01, 0.33], [7, 0], [0.3, -1.2]]])
    y = write_rows(x, new)
    arguments = (RICH, 2, "--gradient", *TIGHT, *settings)
    twin = fit(*arguments, "--device", "cpu", solver="cg")
    found = fit(*arguments, "--test", "new.csv", ranks=ranks)
    dense = Dense(rich, {"noise": 0.1}, x, y, white=lambda _: 0.02)
    assert found["ski"] == {"grid": [17, 12], "interpolation_error": pytest.approx(0, abs=within / 100)}
    assert_predictions("fit/predictions.csv", dense.predict(new), within)
    assert_likelihood(found, dense.log_likelihood)
    assert found["log_likelihood"] == pytest.approx(twin["log_likelihood"], rel=within)
    assert found["gradient"] == pytest.approx(twin["gradient"], rel=10 * within, abs=10 * within)


def test_rows_may_share_a_node_of_a_lattice():
    """The circulant preconditioner is then singular."""
    x = np.random.default_rng(4).integers(0, 120, (100, 1)) / 8
    new = np.array([[3.0], [3.01]])
    y = write_rows(x, new)
    found = fit("1*matern52(length=1)", 1, "--test", "new.csv", *TIGHT)
    dense = Dense(lambda _, a, b: stationary("matern52", a, b, 1), {"noise": 0.1}, x, y)
    assert found["ski"]["grid"] == [8 * np.ptp(x) + 1]
    assert_predictions("fit/predictions.csv", dense.predict(new), 1e-6)


@full_only
def test_many_rows_between_the_nodes_of_a_fine_lattice_are_interpolated():
    x = np.arange(50_000.0)[:, None] / 100
    new = np.random.default_rng(5).uniform(-1, 501, (41_000, 1))
    write_rows(x, new)
    write_table("few.csv", a=new[:500, 0])
    assert fit("1*rbf(length=1)", 1, solver="auto")["solver"] == "ski"
    for name in ("new", "few"):
        run("predict", "fit", f"{name}.csv", "--variance", "none", "-o", f"{name}-out.csv")
    gap = abs(read_numbers("new-out.csv")["mean"][:500] - read_numbers("few-out.csv")["mean"])
    assert 1e-11 < gap.max() < 1e-6


@full_only
def test_adam_learns_from_every_row():
    x = np.random.default_rng(6).uniform(0, 30, (600, 1))
    write_rows(x, x)
    common = ("fit", "rows.csv", "--kernel", "rbf", "--no-plot", "--force")
    best = summary(*common)
    found = summary(*common, "--solver", "ski", *sets("optimize={rows: all, steps: 20, rate: 0.01}"))
    assert found["optimize"]["method"] == "adam"
    assert found["parameters"] == pytest.approx(best["parameters"], rel=0.25)
    assert_likelihood(found, best["log_likelihood"])


@pytest.mark.parametrize(("grid", "says"), [(5, "at least 6 nodes"), (20_000, "lower ski.grid")])
def test_a_grid_that_cannot_be_is_refused(grid, says):
    x = np.random.default_rng(7).normal(size=(30, 2))
    write_rows(x, x)
    refused("fit", "rows.csv", "--y", "y", "--solver", "ski", "--no-optimize", *sets(f"ski.grid={grid}"), says=[says])


# ---- Variances from neighbours ----


@pytest.mark.parametrize(
    ("solver", "settings", "ranks"),
    [
        ("ski", (), 0),
        full("cg", (), 3),
        full("ski", ("--precision", "float32"), 2),
        full("ski", ("--device", "opencl"), 0),
    ],
    ids=str,
)
def test_rough_data_get_the_variances_of_the_nearest_rows(solver, settings, ranks):
    """They lie between the true ones and those from just 512 neighbours, nearest in units of the lengths."""
    x, hidden = image(40, 40, 0.75)
    new, lengths = hidden[:150], np.array([6, 1.5])
    error = np.random.default_rng(8).uniform(0, 0.4, len(x))
    y = write_rows(x, new, error=error)
    arguments = ("--y-error", "error", "--mean", "zero", "--test", "new.csv", *settings)
    found = fit("9*matern12(length=[6, 1.5]) + 0.05*white", 2, *arguments, solver=solver, ranks=ranks)
    sd = read_numbers("fit/predictions.csv")["sd"]

    def dense_sd(rows, at):
        def kernel(_, a, b):
            return 9 * stationary("matern12", a, b, lengths)

        return Dense(kernel, {"noise": 0.15}, x[rows], y[rows], 0.0, error[rows]).predict(at)["sd"]

    rounding = 1e-4 if "float32" in settings else 1e-11
    assert found["sd_error"] < 0.001
    assert np.all(sd >= dense_sd(slice(None), new) * (1 - rounding))
    for i in range(0, len(new), 30):
        nearest = np.argsort(distance(new[[i]], x, lengths)[0])[:500]  # The last few may tie.
        assert sd[i] <= dense_sd(nearest, new[[i]])[0] * (1 + rounding)
    assert found["sd_error"] > 0


# ---- Published data ----


def fit_plane(*more):
    return summary("fit", DATA / "cases" / "plane.yaml", "--solver", "ski", "--no-plot", "--force", *more)


def expected(case):
    return json.loads((DATA / "cases" / "expected.json").read_text())[case]


@needs_data
@pytest.mark.parametrize("precision", ["float64", full("float32")])
def test_plane_is_close(precision):
    assert_likelihood(fit_plane("--precision", precision), expected("plane")["log_likelihood"])
    found, known = read_numbers("fit/predictions.csv", "mean", "sd"), read_numbers(DATA / "cases" / "plane.csv")
    assert np.max(abs(found["mean"] - known["mean"]) / known["sd"]) <= 0.1
    assert found["sd"] == pytest.approx(known["sd"], rel=0.05)


@needs_data
@full_only
def test_the_gradient_on_plane_is_unbiased():
    found = [fit_plane("--gradient", "--seed", seed, *sets("test=null"))["gradient"] for seed in range(20)]
    for name, value in expected("plane")["gradient"].items():
        draws = np.array([gradient[name] for gradient in found])
        assert abs(draws.mean() - value) <= 4 * draws.std(ddof=1) / len(draws) ** 0.5, name


@needs_data
@full_only
def test_a_satellite_image_at_given_parameters():
    found = summary("fit", DATA / "cases" / "modis.yaml", "--no-plot", timeout=1200)
    assert (found["solver"], found["ski"]["grid"]) == ("ski", [500, 300])
    assert found["cg"]["iterations"] == pytest.approx(160, rel=0.2)
    assert (found["sd_error"], found["warnings"]) == (pytest.approx(0.01, abs=0.01), [])
    assert found["scores"] == pytest.approx(expected("modis")["scores"], rel=2e-3)
    assert max(found["runtime"]["peak_rss_bytes"]) < 1e9
    predicted, known = read_numbers("fit/predictions.csv", "mean", "sd"), read_numbers(DATA / "cases" / "modis.csv")
    assert predicted["mean"] == pytest.approx(known["mean"], abs=0.01)
    assert predicted["sd"] == pytest.approx(known["sd"], rel=0.02)


@needs_data
@full_only
def test_a_satellite_image_from_its_table():
    model = ("--kernel", "matern12(ard) + matern32(ard)", "--mean", "linear", "--test", DATA / "modis_test.csv")
    found = summary("fit", DATA / "modis.csv", *model, timeout=1200)
    assert found["scores"]["rmse"] <= 1.70
    assert found["scores"]["interval"] <= 7.44
