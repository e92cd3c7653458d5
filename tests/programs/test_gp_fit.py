# SPDX-License-Identifier: BSD-3-Clause
"""crux-gp fit: its settings, the ways in which it reads a table, and what it writes."""

import json
import re
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from gp_support import (
    FIXED,
    Z95,
    Dense,
    assert_gradient,
    assert_predictions,
    dense_curve,
    refused,
    run,
    scores,
    stationary,
    summary,
    write_curve,
)
from program_support import PICTURES, assert_picture, read_cells, read_numbers, write_table

EPOCH = datetime(1970, 1, 1)


def assert_fits(found, t, y, **more):
    assert found["rows"] == len(y)
    assert found["log_likelihood"] == pytest.approx(dense_curve(t, y, **more).log_likelihood, abs=1e-6)


def test_the_optimum_is_the_dense_models_and_all_is_written():
    t, y = write_curve()
    found = summary("fit", "curve.csv", "--gradient")

    def kernel(p, a, b):
        return p["scale_1"] * stationary("matern52", a, b, p["matern52_1.length.t"])

    dense = Dense(kernel, found["parameters"], t, y)
    assert found["log_likelihood"] == pytest.approx(dense.log_likelihood, abs=1e-6)
    assert found["mean_coefficients"] == pytest.approx(dense.coefficients())
    assert_gradient(found["gradient"], dense.gradient(found["parameters"]))
    assert max(map(abs, found["gradient"].values())) < 0.01
    assert found["parameters"]["noise"] == pytest.approx(0.01, rel=0.5)

    fixed = {"rows": 60, "rows_skipped": 0, "solver": "exact", "precision": "float64", "converged": True}
    assert found.items() >= {**fixed, "jitter": 0, "log_likelihood_error": 0}.items()
    assert found["optimize"].items() >= {"method": "lbfgs", "rows": 60, "at_bound": []}.items()
    assert found["optimize"]["evaluations"] > 10
    assert found["timing"].keys() == {"read", "optimize", "solve", "predict"}
    assert sum(found["timing"].values()) <= found["runtime"]["seconds"]
    assert "matern52" in found["kernel"]
    assert json.loads(Path("fit/summary.json").read_text()) == found
    files = {"model.safetensors", "fitted.yaml", "summary.json", *(["fit.png"] if PICTURES else [])}
    assert {path.name for path in Path("fit").iterdir()} == files


def test_the_printed_report():
    t, y = write_curve()
    done, dense = run("fit", "curve.csv", *FIXED, "--test", "curve.csv", "--gradient"), dense_curve(t, y)
    rmse = np.mean((y - dense.predict(t)["mean"]) ** 2) ** 0.5
    for text in ("0.8*matern52(length=1.7)", f"{0.02**0.5:.4g}", f"{dense.log_likelihood:.3f}", f"{rmse:.4g}"):
        assert text in done.stdout
    assert "matern52_1.length " in done.stdout
    assert "x is 't'; y is 'y'" in done.stderr
    assert "solver exact" in done.stderr


@pytest.mark.parametrize("mean", ["zero", "linear", 2.5])
def test_means(mean):
    t, y = write_curve()
    found = summary("fit", "curve.csv", *FIXED, "--mean", mean)
    assert_fits(found, t, y, mean=mean)
    assert found["mean_coefficients"] == pytest.approx(dense_curve(t, y, mean=mean).coefficients())


def test_flags_win_over_the_file_and_set_over_flags():
    Path("sub dir").mkdir()
    t, y = write_curve("sub dir/curve é.csv")
    Path("sub dir/m.yaml").write_text("data: curve é.csv\nx: T\ny: Y\nkernel: rbf\nnoise: 9\nmean: linear\n")
    found = summary("fit", "sub dir/m.yaml", "--set", "mean=zero", *FIXED, "--mean", "constant")
    assert_fits(found, t, y, mean="zero")
    assert found["optimize"]["method"] == "none"
    t, y = write_curve("other.csv", seed=2)
    assert_fits(summary("fit", "sub dir/m.yaml", "other.csv", *FIXED, "--force"), t, y, mean="linear")
    assert_fits(summary("fit", "--set", "data=other.csv", *FIXED, "--force"), t, y)


@pytest.mark.parametrize(
    ("columns", "flags", "x", "y"),
    [
        ("name a b", (), ["a"], "b"),
        ("day a b", (), ["a"], "b"),
        ("day a", (), ["day"], "a"),
        ("a b name c", ("--y", "B"), ["a", "c"], "B"),
        ("a b c", ("--y-error", "b"), ["a"], "c"),
        ("a b c", ("--x", "c, a"), ["c", "a"], "b"),
        ("_ a b", (), ["a"], "b"),
    ],
)
def test_the_choice_of_columns(columns, flags, x, y):
    random = np.random.default_rng(0)
    special = {"name": [f"star {i}" for i in range(9)], "day": [f"2020-0{i + 1}" for i in range(9)]}
    write_table("t.csv", **{name.strip("_"): special.get(name, random.random(9)) for name in columns.split()})
    found = summary("fit", "t.csv", *flags, *FIXED)
    assert (found["x"], found["y"]) == (x, y)


def test_with_ard_the_last_of_several_columns_is_y():
    write_table("t.csv", **dict(zip(("lon", "lat", "temp"), np.random.default_rng(0).random((3, 9)), strict=True)))
    found = summary("fit", "t.csv", "--kernel", "matern32(ard)", "--no-optimize", "--no-plot")
    assert (found["x"], found["y"]) == (["lon", "lat"], "temp")


def test_a_column_whose_name_holds_ard_is_not_ard():
    write_table("t.csv", **dict(zip(("yards", "y", "error"), np.random.default_rng(0).random((3, 9)), strict=True)))
    refused("fit", "t.csv", "--kernel", "rbf(on=yards)", says=["say which columns"])


def test_an_array_as_the_table():
    t, y = write_curve()
    np.save("curve.npy", np.column_stack([y, t]))
    assert_fits(summary("fit", "curve.npy", "--y", "c0", "--test", "curve.npy", *FIXED), t, y)
    assert list(read_cells("fit/predictions.csv"))[:3] == ["c0", "c1", "mean"]


def test_missing_values_are_skipped_and_counted():
    t, y = write_curve()
    x_cells, y_cells, errors = list(t), list(y), [0.1] * 60
    y_cells[:6] = ["", "NA", "null", "-99.990", "cloudy", "NaN"]
    x_cells[6], errors[7] = "N/A", ""
    write_table("gaps.csv", t=[str(c) for c in x_cells], y=[str(c) for c in y_cells], e=[str(c) for c in errors])
    flags = ("--y-error", "e", "--missing", "-99.99", "--missing", "cloudy", "--test", "gaps.csv")
    done = run("fit", "gaps.csv", *flags, *FIXED, "--json")
    found = json.loads(done.stdout)
    assert_fits(found, t[8:], y[8:], y_error=0.1)
    assert found["rows_skipped"] == 8
    assert "skipped 8" in done.stderr
    expected = dense_curve(t[8:], y[8:], y_error=0.1).predict(t[8:], 0.1)
    assert found["scores"] == pytest.approx(scores(y[8:] - expected["mean"], expected["sd_y"]))
    assert [row for row, cell in enumerate(read_cells("fit/predictions.csv")["mean"]) if not cell] == [6]


@pytest.mark.parametrize(
    ("unit", "seconds", "origin"), [("year", 31556952, 1970), ("day", 86400, 0), ("hour", 3600, 0), ("second", 1, 0)]
)
def test_dates_count_in_the_time_unit(unit, seconds, origin):
    t, y = write_curve()
    dates = [datetime(2001, 2, 3) + timedelta(milliseconds=round(time * seconds * 1e3)) for time in t]
    write_table("dates.csv", when=[(date + timedelta(hours=2)).isoformat() + "+02:00" for date in dates], y=y)
    found = summary("fit", "dates.csv", "--set", f"time_unit={unit}", "--mean", "linear", *FIXED)
    dense = dense_curve(np.array([origin + (d - EPOCH).total_seconds() / seconds for d in dates]), y, mean="linear")
    assert found["log_likelihood"] == pytest.approx(dense.log_likelihood, abs=1e-4)
    assert found["mean_coefficients"] == pytest.approx(dense.coefficients(), rel=1e-4)


def test_dates_in_parts_and_rows_that_match():
    t, y = write_curve()
    dates = [datetime(2004, 3, 10) + timedelta(seconds=round(time * 86400)) for time in t]
    days = np.array([(date - EPOCH).total_seconds() / 86400 for date in dates])
    parts = {"Date": [f"{d:%d/%m/%Y}" for d in dates], "Time": [f"{d:%H.%M.%S}" for d in dates]}
    write_table("air.csv", site=["A", "B"] * 30, **parts, y=y)
    Path("air.yaml").write_text(
        'data: air.csv\ndate: {columns: [Date, Time], format: "%d/%m/%Y %H.%M.%S"}\ntime_unit: day\nwhere: {site: A}\n'
    )
    assert_fits(summary("fit", "air.yaml", *FIXED), days[::2], y[::2])
    assert_fits(summary("fit", "fit/fitted.yaml", "-o", "again", "--no-plot"), days[::2], y[::2])
    assert summary("score", "fit", "air.csv")["rows"] == 30
    run("predict", "fit", "air.csv", "-o", "all.csv")
    assert list(read_cells("all.csv")) == ["site", "Date", "Time", "y", "mean", "sd", "sd_y", "lower", "upper"]
    assert_predictions("all.csv", dense_curve(days[::2], y[::2]).predict(days))
    run("predict", "fit", "--grid", "2004-03-10:2004-03-20:7", "-o", "grid.csv")
    run("predict", "fit", "grid.csv", "-o", "twice.csv")
    assert read_cells("twice.csv")["gp_mean"] == read_cells("grid.csv")["mean"]


def test_the_log_transform():
    t, y = write_curve()
    write_table("growth.csv", t=t, y=np.exp(y), e=0.05 * np.exp(y))
    write_table("later.csv", t=t + 0.5, y=np.exp(y))
    found = summary("fit", "growth.csv", "--y-error", "e", "--set", "transform=log", "--test", "later.csv", *FIXED)
    assert_fits(found, t, y, y_error=0.05)
    dense = dense_curve(t, y, y_error=0.05)
    expected, table = dense.predict(t + 0.5), read_numbers("fit/predictions.csv")
    assert found["scores"] == pytest.approx(scores(y - expected["mean"], expected["sd_y"]))
    for name, sign in (("lower", -1), ("mean", 0), ("upper", 1)):
        assert table[name] == pytest.approx(np.exp(expected["mean"] + sign * Z95 * expected["sd_y"]))
    assert table["sd"] == pytest.approx(expected["sd"])
    run("predict", "fit", "growth.csv", "-o", "own.csv")
    relative = 0.05 * np.exp(y - dense.predict(t)["mean"])
    assert read_numbers("own.csv")["sd_y"] == pytest.approx(dense.predict(t, relative)["sd_y"])


def test_fitted_yaml_runs_again_from_anywhere(monkeypatch):
    Path("project").mkdir()
    t, y = write_curve()
    write_table("project/a: b.csv", **{"time, #1": t, "no": y})
    kernel = 'within(1, 0.1, 5)*rbf(on="time, #1") + fixed(0.1)*matern12(length=fixed(3))'
    settings = ("--kernel", kernel, "--mean", "linear", "--set", "tile=32", "--no-plot")
    first = summary("fit", "project/a: b.csv", *settings, "--test", "project/a: b.csv", "-o", "project/fit")
    shutil.move("project", "moved")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    same = summary("fit", "../moved/fit/fitted.yaml", "--no-optimize", "--gradient", "-o", "a/b/c", "--no-plot")
    assert same["parameters"] == first["parameters"]
    assert same["gradient"].keys() == {"scale_1", "rbf_1.length", "noise"}
    assert same["scores"] == pytest.approx(first["scores"], rel=1e-9)
    assert re.search(r"^tile: 32$", Path("a/b/c/fitted.yaml").read_text(), re.MULTILINE)
    for path in ("a/b/c/fitted.yaml", "../moved/fit/fitted.yaml"):
        again = summary("fit", path, "--force", "--no-plot")
        assert again["log_likelihood"] == pytest.approx(first["log_likelihood"], abs=1e-5)


def test_running_out_of_steps_and_going_on_from_there():
    write_curve(rows=80)
    best = summary("fit", "curve.csv", "-o", "best", "--no-plot")
    short = ("--kernel", "matern52(length=[0.1])", "--set", "optimize.steps=1")
    done = run("fit", "curve.csv", *short, "--json", "--no-plot", status=3)
    assert json.loads(done.stdout)["converged"] is False
    assert "--from fit" in done.stderr
    warm = summary("fit", "--from", "fit", "--set", "optimize.steps=200", "--force", "--no-plot")
    assert warm["log_likelihood"] == pytest.approx(best["log_likelihood"], abs=1e-4)
    assert warm["optimize"]["evaluations"] < best["optimize"]["evaluations"]


def test_a_warm_start_carries_the_settings_to_new_rows():
    write_curve()
    run("fit", "curve.csv", *FIXED, "--mean", "linear", "--missing", "-1")
    t, y = write_curve(seed=2)
    write_table("new.csv", other=np.zeros(61), y=[*y, -1], t=[*t, 1])
    shutil.move("fit/model.safetensors", "alone.safetensors")
    assert_fits(summary("fit", "new.csv", "--from", "alone.safetensors", "-o", "new", "--no-plot"), t, y, mean="linear")


def test_an_earlier_result_is_replaced_only_with_force():
    write_curve()
    run("fit", "curve.csv", *FIXED, "--test", "curve.csv")
    Path("fit/notes.txt").write_text("mine")
    before = Path("fit/model.safetensors").read_bytes()
    refused("fit", "curve.csv", says=["--force"])
    refused("fit", "curve.csv", "--force", "--kernel", "rbf(", says=["^"])
    assert Path("fit/model.safetensors").read_bytes() == before
    run("fit", "curve.csv", *FIXED, "--mean", "zero", "--force")
    assert Path("fit/model.safetensors").read_bytes() != before
    assert not Path("fit/predictions.csv").exists()
    assert Path("fit/notes.txt").read_text() == "mine"


def test_a_test_table_with_no_y_is_only_predicted():
    t, y = write_curve()
    write_table("later.csv", t=[10.5, 11])
    assert "scores" not in summary("fit", "curve.csv", "--test", "later.csv", *FIXED)
    assert_predictions("fit/predictions.csv", dense_curve(t, y).predict(np.array([10.5, 11])))


def test_the_demo_can_be_run_again_from_its_inputs():
    demo = summary("demo", "-o", "demo")
    assert demo["rows"] == len(Path("demo/co2.csv").read_text().splitlines()) - 3 == 521
    assert "Keeling" in Path("demo/co2.csv").read_text()
    forecast = read_cells("demo/forecast.csv")
    year = np.array([float(m) for d, m in zip(forecast["Date"], forecast["mean"], strict=True) if d[:4] == "2005"])
    assert year.mean() == pytest.approx(379.8, abs=4)  # As measured, four years after the table ends.
    assert 5 < np.ptp(year) < 9
    if PICTURES:
        assert_picture("demo/forecast.png")
    again = summary("fit", "demo/model.yaml", "--no-optimize", "--no-plot")
    assert again["parameters"].keys() == demo["parameters"].keys()
    fitted = summary("fit", "demo/fitted.yaml", "--no-optimize", "--no-plot", "--force")
    assert fitted["log_likelihood"] == pytest.approx(demo["log_likelihood"], abs=1e-5)
