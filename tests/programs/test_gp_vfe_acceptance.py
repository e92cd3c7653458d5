# SPDX-License-Identifier: BSD-3-Clause
"""The solver vfe against its bound in dense NumPy, on any ranks, tiles and devices; its inducing points and files."""

import functools
import itertools
import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from gp_support import (
    DATA,
    FIXED,
    Dense,
    assert_gradient,
    assert_predictions,
    dense_curve,
    needs_data,
    refused,
    run,
    stationary,
    summary,
    write_curve,
)
from program_support import FULL, full_only, read_cells, read_numbers, sets, write_table
from test_gp_parallel import PARAMETERS, every_kernel, problem, write_problem

VFE = ("--solver", "vfe", "--no-plot")


def farthest_rows(x, count):
    z = (x - x.mean(0)) / x.std(0)
    rows, distance = [int(np.argmin((z**2).sum(1)))], np.inf
    while len(rows) < count:
        distance = np.minimum(distance, ((z - z[rows[-1]]) ** 2).sum(1))
        rows.append(int(np.argmax(distance)))
    return rows


@dataclass
class Sparse(Dense):
    """The dense model with Q for K, less the trace term."""

    inducing: np.ndarray = None
    jitter: float = 1e-8

    def low_rank(self, p, a, b):
        k = self.kernel(p, self.inducing, self.inducing)
        factor = np.linalg.cholesky(k + self.jitter * np.diag(k).mean() * np.eye(len(k)))
        left, right = (np.linalg.solve(factor, self.kernel(p, self.inducing, x)) for x in (a, b))
        return left.T @ right

    def trace_term(self, p):
        gap = np.diag(self.kernel(p, self.x, self.x) - self.low_rank(p, self.x, self.x))
        return (gap / (p["noise"] + self.white(p) + self.y_error**2)).sum() / 2

    def solve(self, p):
        own = Dense(self.low_rank, p, self.x, self.y, self.mean, self.y_error, self.white)
        return own.log_likelihood - self.trace_term(p), own.beta, own.alpha, own.inverse

    def posterior(self, x):
        q = self.low_rank(self.parameters, x, self.x)
        mean = self.offset() + self.basis(x) @ self.beta + q @ self.alpha
        return mean, self.kernel(self.parameters, x, x) - q @ self.inverse @ q.T


@functools.cache
def sparse_problem(precision="float64"):
    x, y, error, dense, _ = problem()
    inducing, jitter = x[farthest_rows(x[:131], 41)], 1e-8 if precision == "float64" else 1e-5
    model = Sparse(every_kernel, PARAMETERS, x[:131], y[:131], "linear", error[:131], dense.white, inducing, jitter)
    return model, model.gradient(PARAMETERS.keys() - {"scale_2"}, step=2e-5)


def read_inducing(folder="fit"):
    return np.column_stack(list(read_numbers(f"{folder}/inducing.csv").values()))


# Ranks (0: no launcher), tile, precision, device. With a tile of 100, a rank of three owns nothing.
SAMPLED = [(0, "auto", "float64", "cpu"), (3, 100, "float64", "cpu"), (2, 9, "float32", "cpu")]
WHOLE = itertools.product([0, 2, 4], [17, 100], ["float64", "float32"], ["cpu", "opencl"])


@pytest.mark.parametrize(("ranks", "tile", "precision", "device"), [*SAMPLED, *(WHOLE if FULL else [])])
def test_the_dense_bound(ranks, tile, precision, device):
    x, _, error, *_ = problem()
    model, gradient = sparse_problem(precision)
    write_problem()
    flags = ("--gradient", *sets(f"tile={tile}", "vfe.inducing=41"), "--precision", precision, "--device", device)
    found = summary("fit", "model.yaml", *VFE, *flags, ranks=ranks)
    within = 1e-5 if precision == "float64" else 0.01
    assert np.array_equal(read_inducing(), model.inducing)
    assert found["log_likelihood"] == pytest.approx(model.log_likelihood, abs=within)
    assert found["vfe"] == pytest.approx({"inducing": 41, "trace_term": model.trace_term(PARAMETERS)}, abs=within)
    if precision == "float64":
        assert found["mean_coefficients"] == pytest.approx(model.coefficients(), rel=1e-6)
        assert_gradient(found["gradient"], gradient)
    else:
        assert found["gradient"] == pytest.approx(gradient, rel=0.01, abs=0.01)
    assert_predictions("fit/predictions.csv", model.predict(x[131:], error[131:]), within)
    assert {kind for kind, count in found["runtime"]["tasks"].items() if count} == {device}


def test_the_jitter_has_its_share_in_the_gradient():
    """Inducing points so close that K_uu is singular without it."""
    t, y = write_curve()
    flags = ("--kernel", "0.8*rbf(length=1.5)", "--noise", "1e-6", "--no-optimize", "--gradient")
    found = summary("fit", "curve.csv", *VFE, *flags, *sets("vfe.inducing=40"))

    def kernel(p, a, b):
        return p["scale_1"] * stationary("rbf", a, b, p["rbf_1.length"])

    model = Sparse(kernel, found["parameters"], t, y, inducing=read_inducing())
    assert found["gradient"] == pytest.approx(model.gradient(model.parameters, step=1e-2), rel=1e-3)


@pytest.mark.parametrize(("ranks", "device"), [(0, "cpu"), *([(2, "cpu"), (4, "cpu"), (0, "opencl")] if FULL else [])])
def test_a_saved_model_needs_no_rows(ranks, device):
    x, _, error, *_ = problem()
    model, _ = sparse_problem()
    write_problem()
    fitted = summary("fit", "model.yaml", *VFE, *sets("vfe.inducing=41"))
    assert x[:131, 0].tobytes()[-8:] not in Path("fit/model.safetensors").read_bytes()
    found = summary("predict", "fit", "test.csv", "-o", "out.csv", "--device", device, ranks=ranks)
    assert_predictions("out.csv", model.predict(x[131:], error[131:]))
    assert found["solver"] == "vfe"
    assert found["warnings"] == fitted["warnings"] != []
    refused("score", "fit", says=["'solver: exact'", "table"])

    draws = 4000
    run("sample", "fit", "test.csv", "--draws", draws, "-o", "draws.npy", "--device", device, ranks=ranks)
    mean, covariance = model.posterior(x[131:])
    white = np.linalg.solve(np.linalg.cholesky(covariance), (np.load("draws.npy") - mean).T)
    assert white @ white.T / draws == pytest.approx(np.eye(len(mean)), abs=7 / draws**0.5)


def test_ties_go_to_the_earlier_row_until_none_is_distinct():
    write_table("steps.csv", t=[0.3, 0.1, 0.5, 0.2, 0.4] * 2, y=np.arange(10) % 3)
    found = summary("fit", "steps.csv", *FIXED, "--solver", "vfe")
    assert read_inducing().ravel().tolist() == [0.3, 0.1, 0.5, 0.2, 0.4]
    assert found["vfe"]["inducing"] == 5
    assert found["warnings"] == []


@pytest.mark.parametrize(("ranks", "rows"), [(2, 6000), *([(0, 200_000), (4, 200_000)] if FULL else [])])
def test_only_picks_and_sums_are_sent(ranks, rows):
    table = np.random.default_rng(3).normal(size=(rows, 20))
    np.save("wide.npy", table)
    tile = "auto" if rows > 6000 else 1000
    flags = ("--y", "c19", *FIXED, "--solver", "vfe", *sets("vfe.inducing=12", f"tile={tile}"))
    found = summary("fit", "wide.npy", *flags, ranks=ranks, env={"STARPU_NCPU": "3"})
    assert np.array_equal(read_inducing(), table[farthest_rows(table[:, :19], 12), :19])
    statistics = 200 * 20 * (max(ranks, 1).bit_length() - 1)  # For each column of the shares, at each level of a sum.
    assert found["runtime"]["mpi_bytes"] < (15_000 + statistics) * max(ranks, 1)


def test_a_refit_keeps_the_inducing_points_and_its_file_runs_again():
    write_curve(rows=80)
    first = summary("fit", "curve.csv", *VFE, *sets("vfe.inducing=12"))
    assert first["optimize"]["method"] == "lbfgs"
    write_curve("more.csv", rows=90, seed=2)
    second = summary("fit", "more.csv", "--from", "fit", "-o", "second", "--gradient", "--no-plot")
    assert np.array_equal(read_inducing("second"), read_inducing())
    assert second["optimize"]["rows"] == 90
    assert second["optimize"]["evaluations"] < first["optimize"]["evaluations"] / 2
    assert max(map(abs, second["gradient"].values())) < 0.01

    again = summary("fit", "second/fitted.yaml", "-o", "again", "--no-optimize", "--no-plot")
    assert again["log_likelihood"] == pytest.approx(second["log_likelihood"], abs=1e-8)
    run("fit", "more.csv", "--from", "fit", "-o", "anew", "--no-optimize", "--no-plot", *sets("vfe.inducing=7"))
    assert len(read_inducing("anew")) == 7
    assert set(read_inducing("anew").ravel()) <= set(read_numbers("more.csv")["t"])


def test_detail_that_is_learned_as_noise_is_warned_of():
    t = np.linspace(0, 10, 120)
    write_table("ripples.csv", t=t, y=t + 0.5 * np.sin(7 * t) + np.random.default_rng(0).normal(0, 0.05, len(t)))
    found = summary("fit", "ripples.csv", *VFE, *sets("vfe.inducing=6"))
    assert found["vfe"]["trace_term"] < len(t) / 10
    assert found["parameters"]["noise"] > 10 * 0.05**2
    (warning,) = found["warnings"]
    assert "takes for noise" in warning
    assert summary("predict", "fit", "--grid", "0:1:2")["warnings"] == [warning]


def test_a_deviation_that_the_trace_term_inflates_is_warned_of():
    t, y = write_curve(rows=600)
    flags = (*FIXED, "--solver", "vfe", "--test", "curve.csv", "--force")
    found = summary("fit", "curve.csv", *flags, *sets("vfe.inducing=15"))
    assert found["vfe"]["trace_term"] < len(t) / 10
    (warning,) = found["warnings"]
    sd, exact = read_numbers("fit/predictions.csv")["sd"], dense_curve(t, y).predict(t)["sd"]
    stated = float(re.findall(r"sd may be (\S+) times", warning)[0])
    assert 1.2 < np.linalg.norm(sd) / np.linalg.norm(exact) < stated
    assert summary("fit", "curve.csv", *flags, *sets("vfe.inducing=40"))["warnings"] == []


def test_a_table_of_inducing_points_with_dates():
    days = np.datetime64("2020-01-01") + np.arange(0, 300, 7)
    write_table("weeks.csv", day=days.astype(str), y=np.sin(np.arange(len(days)) / 5))
    Path("models").mkdir()
    Path("models/500.csv").write_text("note,Day\na,2020-02-01\nb,\nc,2020-07-04\n")
    Path("models/m.yaml").write_text("data: ../weeks.csv\nvfe: {inducing: 500.csv}\n")
    assert summary("fit", "models/m.yaml", *FIXED, "--solver", "vfe")["vfe"]["inducing"] == 2
    assert read_cells("fit/inducing.csv") == {"day": ["2020-02-01", "2020-07-04"]}

    for text, says in (("when\n2020-02-01\n", "'day'"), ("day,z\n,1\n", "too few rows"), ("day\nsoon\n", "soon")):
        Path("models/500.csv").write_text(text)
        refused("fit", "models/m.yaml", *VFE, "-o", "other", says=["500.csv", says])


@needs_data
@pytest.mark.parametrize("ranks", [0, *([2, 3] if FULL else [])])
def test_kin4k(ranks):
    known = json.loads((DATA / "cases" / "expected.json").read_text())["kin4k_vfe"]
    found = summary("fit", DATA / "cases" / "kin4k_vfe.yaml", "--no-plot", ranks=ranks)
    assert found["log_likelihood"] == pytest.approx(known["log_likelihood"], abs=1e-5)
    assert found["vfe"] == pytest.approx({"inducing": 500, "trace_term": known["trace_term"]}, abs=1e-5)
    assert found["scores"] == pytest.approx(known["scores"], abs=1e-5)
    assert any("trace_term" in warning for warning in found["warnings"])
    assert_predictions("fit/predictions.csv", read_numbers(DATA / "cases" / "kin4k_vfe.csv"))
    x = np.column_stack(list(read_numbers(DATA / "kin4k.csv", *found["x"]).values()))
    assert np.array_equal(read_inducing()[:8], x[np.subtract(known["first_inducing_rows"], 1)])


@needs_data
@full_only
def test_the_gradient_of_kin4k_matches_differences():
    case = (DATA / "cases" / "kin4k_vfe.yaml", "--no-plot", "--force")
    found = summary("fit", *case, "--gradient")

    def bound(name, step):
        scale, *lengths, noise = (v * np.exp(step * (n == name)) for n, v in found["parameters"].items())
        kernel = f"{scale}*rbf(length=[{', '.join(map(str, lengths))}])"
        return summary("fit", *case, "--kernel", kernel, "--noise", noise)["log_likelihood"]

    assert_gradient(found["gradient"], {n: (bound(n, 1e-4) - bound(n, -1e-4)) / 2e-4 for n in found["parameters"]})


@full_only
def test_memory_does_not_grow_as_rows_times_inducing_points():
    rows, peak = 400_000, []
    flags = (*FIXED, "--solver", "vfe", "--gradient", "--force", *sets("vfe.inducing=300"))
    for count in (2000, rows):
        np.save("rows.npy", np.random.default_rng(0).random((count, 2)))
        found = summary("fit", "rows.npy", *flags)
        peak += found["runtime"]["peak_rss_bytes"]
    assert peak[1] - peak[0] < 400 * rows  # K_fu would take 2400 bytes a row.
