# SPDX-License-Identifier: BSD-3-Clause
"""What tools/pip-proof runs in each new environment: the Mauna Loa fit, from the table named on the command line."""

import csv
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np

import crux
from crux.gp import GPRegressor

assert Path(crux.__file__).is_relative_to(sys.prefix), crux.__file__
assert Path(crux.__file__).with_name("py.typed").exists()
assert crux.__version__ == version("crux")

with open(sys.argv[1], newline="") as file:
    rows = list(csv.DictReader(line for line in file if not line.startswith("#")))
if "Year" in rows[0]:
    table = np.array([[row["Year"], row["CO2"]] for row in rows], float)
else:  # The demo's.
    table = np.array([[1970 + np.datetime64(row["Date"]).astype(int) / 12, row["CO2 (ppm)"]] for row in rows], float)
year, co2 = table[:, :1], table[:, 1]
model = GPRegressor("rbf + rbf*periodic(period=fixed(1)) + rq + rbf").fit(year, co2)
months = year[-1] + np.arange(1, 13)[:, None] / 12
mean, sd = model.predict(months, return_std=True)
print(f"{len(co2)} rows: log-likelihood {model.log_marginal_likelihood():.3f}, noise {model.parameters_['noise']:.4f}")
assert model.report_["converged"]
assert 4 < np.ptp(mean) < 9  # The seasons, in ppm.
assert 0.5 < mean.mean() - co2[-12:].mean() < 3.5  # A year's rise.
assert 0 < sd[0] < sd[-1] < 1.5
