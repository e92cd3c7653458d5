# SPDX-License-Identifier: BSD-3-Clause
"""crux.lightgp against results recorded from LightGP, which computes in float32, and against dense models."""

import json
import math
from pathlib import Path

import lightgp_cases as cases
import numpy as np
import pytest
from gp_support import stationary
from python_support import GRID, curve

import crux
import crux.lightgp as gp

*FITS, OPTIMUM = json.loads(Path(__file__).with_name("lightgp_references.json").read_text())


def test_acceptance_each_kernel_and_mean_gives_lightgps_results():
    for found, wanted in zip(cases.fits(gp), FITS, strict=True):
        assert found.pop("repr") == wanted["repr"]
        for key, value in found.items():
            assert value == pytest.approx(wanted[key], rel=1e-4, abs=2e-5), (wanted["repr"], key)


def test_optimize_reaches_lightgps_optimum_and_changes_the_kernel_in_place():
    found = cases.optimum(gp)
    assert found["log_likelihood"] == pytest.approx(OPTIMUM["log_likelihood"], abs=0.01)
    assert found["params"] == pytest.approx(OPTIMUM["params"], abs=0.02)
    assert found["mean"] == pytest.approx(OPTIMUM["mean"], abs=0.005)


def test_a_kernel_that_occurs_twice_keeps_what_each_occurrence_learned():
    def learned(a, b):
        kernel = a + b * gp.Linear()
        model = gp.GPExact(kernel)
        assert model.fit(cases.X, cases.Y) and model.optimize(steps=10)
        return [*kernel.get_params(), model.log_marginal_likelihood()]

    twice = gp.Scale(gp.RBF())
    assert learned(twice, twice) == pytest.approx(learned(gp.Scale(gp.RBF()), gp.Scale(gp.RBF())))


def test_a_learned_mean_serves_later_fits():
    x, y = curve()
    model = gp.GPExact(gp.Scale(gp.RBF()), gp.LinearMean(1))
    assert model.fit(x, y + 5 * x[:, 0]) and model.optimize(steps=30, lr=0.1)
    assert model.fit(x[:9], y[:9] + 5 * x[:9, 0])
    assert model.predict([1000.0])["mean"] == pytest.approx([5000], rel=0.03)


@pytest.mark.parametrize("solver", [gp.Solver.CG, gp.Solver.SKI])
def test_acceptance_the_iterative_solvers_agree_with_cholesky(solver):
    x, y = curve(120)
    exact, model = gp.GPExact(gp.Matern()), gp.GPExact(gp.Matern(), solver=solver)
    assert exact.fit(x, y) and model.fit(x[:, 0], y[:, None])
    found, wanted = model.predict(GRID), exact.predict(GRID)
    assert [(value.dtype, value.shape) for value in found.values()] == [(np.float32, (len(GRID),))] * 2
    assert np.max(abs(found["mean"] - wanted["mean"]) / np.sqrt(wanted["var"])) < 0.1
    assert found["var"] == pytest.approx(wanted["var"], rel=0.1)
    before = model.log_marginal_likelihood()
    assert model.optimize(steps=5)
    assert model.log_marginal_likelihood() > before + 1


def sparse_mean(u, x, y):
    across, within = stationary("rbf", u, x, 1.0), stationary("rbf", u, u, 1.0)
    return stationary("rbf", GRID, u, 1.0) @ np.linalg.solve(0.1 * within + across @ across.T, across @ y)


@pytest.mark.filterwarnings("ignore::crux.CruxWarning")
def test_acceptance_the_sparse_model_keeps_its_inducing_points():
    x, y = np.arange(9.0)[:, None], np.cos(np.arange(9.0))
    model, points = gp.GPSparse(), np.array([[4.0], [0.0], [8.0]])
    assert model.fit(x, y, num_inducing=3) and model.fitted()
    assert model.predict(GRID)["mean"] == pytest.approx(sparse_mean(points, x, y), abs=1e-6)
    assert model.fit(x + 0.5, y, num_inducing=3)
    assert model.predict(GRID)["mean"] == pytest.approx(sparse_mean(points, x + 0.5, y), abs=1e-6)
    assert model.fit(x + 0.5, y, num_inducing=2)
    assert model.predict(GRID)["mean"] == pytest.approx(sparse_mean(points[:2] + 0.5, x + 0.5, y), abs=1e-6)
    assert gp.GPSparse().fit(x, y)  # With fewer rows than points.


def test_a_long_sum_needs_no_nesting():
    kernel = gp.RBF(signal_var=1 / 24)
    for _ in range(23):
        kernel = kernel + gp.RBF(signal_var=1 / 24)
    many, one = gp.GPExact(kernel), gp.GPExact(gp.RBF())
    assert many.fit(cases.X, cases.Y) and one.fit(cases.X, cases.Y)
    assert many.log_marginal_likelihood() == pytest.approx(one.log_marginal_likelihood())


def test_before_a_fit_and_after_a_mistake():
    model = gp.GPExact(gp.RBF(), gp.LinearMean(3))
    assert not model.fitted() and not model.optimize() and math.isnan(model.log_marginal_likelihood())
    with pytest.warns(crux.CruxWarning, match="taken as 1.5"):
        assert gp.Matern(nu=1.0).name() == "Matern32"
    for kind, call in [
        (RuntimeError, lambda: model.predict(cases.X)),
        (ValueError, lambda: model.fit(cases.X, cases.Y)),
        (ValueError, lambda: gp.GPExact(gp.RBF()).fit(cases.X, cases.Y[1:])),
        (ValueError, lambda: gp.RBF(-1.0)),
        (ValueError, lambda: gp.RBF().set_params([0.0])),
        (TypeError, lambda: gp.RBF() + 1),
    ]:
        with pytest.raises(kind):
            call()
