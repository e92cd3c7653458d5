# SPDX-License-Identifier: BSD-3-Clause
"""What the tests of the Python package share."""

import sys
import textwrap

import numpy as np
from gp_support import dense_curve
from processes import execute

# gp_support's fixed model.
FIXED = {"kernel": "0.8*matern52(length=1.7)", "noise": 0.02, "optimize": False}
GRID = np.linspace(-1, 11, 13)[:, None]

PRELUDE = f"""
import os, sys, time
import numpy as np
from crux.gp import GPRegressor
FIXED = {FIXED}
X = np.linspace(0, 10, 200)[:, None]
y = np.sin(X[:, 0]) + 0.1 * np.cos(40 * X[:, 0] ** 2)
def fit(**more): return GPRegressor(**{{**FIXED, **more}}).fit(X, y)
"""


def curve(rows=60, seed=1):
    random = np.random.default_rng(seed)
    x = np.sort(random.uniform(0, 10, rows))[:, None]
    return x, 3 + np.sin(x[:, 0]) + 0.1 * random.normal(size=rows)


def dense(x, y, **more):
    return dense_curve(x[:, 0], y, **more)


def run_script(text, before="", launcher=(), **how):
    """Runs PRELUDE and the text in a new interpreter, which must end well and in silence. Returns what it printed."""
    with open("script.py", "w") as file:
        file.write(before + PRELUDE + textwrap.dedent(text))
    done = execute([*launcher, sys.executable, "script.py"], timeout=200, **how)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout
