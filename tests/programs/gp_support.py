# SPDX-License-Identifier: BSD-3-Clause
"""What the tests of crux-gp share: running it, its files, and a dense NumPy model to compare it with."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from program_support import SOURCE, Program, read_numbers, write_table

GP = Program("crux-gp")
PROGRAM = str(GP.path)
command, run, summary, refused = GP.command, GP.run, GP.summary, GP.refused
DATA = SOURCE.parent / "shared" / "data" / "gp"
Z95 = 1.959964

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the data of the acceptance cases is absent")


def write_curve(path="curve.csv", rows=60, seed=1):
    """A noisy sine, as columns t and y."""
    random = np.random.default_rng(seed)
    t = np.sort(random.uniform(0, 10, rows))
    y = 3 + np.sin(t) + 0.1 * random.normal(size=rows)
    write_table(path, t=t, y=y)
    return t, y


def checkpoint_header():
    """Of the safetensors file in the folder `fit`; empty if there is none."""
    try:
        data = Path("fit/checkpoint.safetensors").read_bytes()
    except FileNotFoundError:
        return {}
    return json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])


def has_chains():
    return "identity" in checkpoint_header().get("__metadata__", {})


# ---- The dense model, from the equations of doc/gp-equations.md ----

PROFILES = {
    "rbf": lambda r: np.exp(-(r**2) / 2),
    "matern12": lambda r: np.exp(-r),
    "matern32": lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
    "matern52": lambda r: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r),
}


def distance(a, b, length):
    return np.sqrt((((a[:, None] - b[None]) / length) ** 2).sum(-1))


def stationary(name, a, b, length):
    return PROFILES[name](distance(a, b, length))


def rq(a, b, length, alpha):
    return (1 + distance(a, b, length) ** 2 / (2 * alpha)) ** -alpha


def periodic(a, b, length, period):
    return np.exp(-2 * ((np.sin(np.pi * (a[:, None] - b[None]) / period) / length) ** 2).sum(-1))


@dataclass
class Dense:
    """`kernel(p, a, b)` is K for the parameters p, and `white(p)` what the kernel adds to the diagonal."""

    kernel: object
    parameters: dict
    x: np.ndarray
    y: np.ndarray
    mean: object = "constant"
    y_error: object = 0.0
    white: object = staticmethod(lambda p: 0.0)

    def __post_init__(self):
        self.x = self.x.reshape(len(self.y), -1)
        self.log_likelihood, self.beta, self.alpha, self.inverse = self.solve(self.parameters)

    def basis(self, x):
        """Centred, or time stamps would take all the digits."""
        ones = np.ones((len(x), 1))
        return {"constant": ones, "linear": np.hstack([ones, x - self.x.mean(0)])}.get(self.mean, ones[:, :0])

    def offset(self):
        return 0.0 if isinstance(self.mean, str) else self.mean

    def solve(self, p):
        n = len(self.y)
        a = self.kernel(p, self.x, self.x) + np.eye(n) * (p["noise"] + self.white(p) + self.y_error**2)
        inverse, h, y = np.linalg.inv(a), self.basis(self.x), self.y - self.offset()
        beta = np.linalg.solve(h.T @ inverse @ h, h.T @ inverse @ y)
        e = y - h @ beta
        alpha = np.linalg.solve(a, e)
        return -(e @ alpha + np.linalg.slogdet(a)[1] + n * np.log(2 * np.pi)) / 2, beta, alpha, inverse

    def coefficients(self):
        if self.mean == "linear":
            return [self.beta[0] - self.beta[1:] @ self.x.mean(0), *self.beta[1:]]
        return list(self.beta) if isinstance(self.mean, str) else [self.mean]

    def gradient(self, names, step=1e-4):
        """By the logarithm of each parameter, from a central difference of fourth order."""

        def at(name, k):
            return self.solve({**self.parameters, name: self.parameters[name] * math.exp(k * step)})[0]

        return {n: (8 * (at(n, 1) - at(n, -1)) - (at(n, 2) - at(n, -2))) / (12 * step) for n in names}

    def posterior(self, x):
        x = x.reshape(len(x), -1)
        k = self.kernel(self.parameters, x, self.x)
        mean = self.offset() + self.basis(x) @ self.beta + k @ self.alpha
        return mean, self.kernel(self.parameters, x, x) - k @ self.inverse @ k.T

    def predict(self, x, y_error=0.0):
        mean, covariance = self.posterior(x)
        variance, p = np.diag(covariance), self.parameters
        sd_y = np.sqrt(variance + p["noise"] + self.white(p) + y_error**2)
        return {"mean": mean, "sd": np.sqrt(variance), "sd_y": sd_y}

    def leave_one_out(self):
        return scores(self.alpha / np.diag(self.inverse), np.diag(self.inverse) ** -0.5)


def scores(residual, sd_y):
    z, h = residual / sd_y, Z95 * sd_y
    cdf, pdf = (1 + np.vectorize(math.erf)(z / 2**0.5)) / 2, np.exp(-(z**2) / 2) / (2 * np.pi) ** 0.5
    return {
        "rmse": np.mean(residual**2) ** 0.5,
        "mae": np.mean(abs(residual)),
        "nlpd": np.mean(z**2 / 2 + np.log(sd_y * (2 * np.pi) ** 0.5)),
        "crps": np.mean(sd_y * (z * (2 * cdf - 1) + 2 * pdf - np.pi**-0.5)),
        "interval": np.mean(2 * h + 40 * np.maximum(abs(residual) - h, 0)),
        "coverage": np.mean(abs(residual) <= h),
    }


# A fixed model of write_curve()'s table: its flags, and its dense twin.
FIXED = ("--kernel", "0.8*matern52(length=1.7)", "--noise", "0.02", "--no-optimize", "--no-plot")


def dense_curve(t, y, **more):
    def kernel(p, a, b):
        return p["scale_1"] * stationary("matern52", a, b, p["matern52_1.length"])

    return Dense(kernel, {"scale_1": 0.8, "matern52_1.length": 1.7, "noise": 0.02}, t, y, **more)


def assert_predictions(path, expected, within=1e-5):
    """Each column of `expected` agrees with the table's to `within` times sd_y."""
    found = read_numbers(path, *expected)
    for name, values in expected.items():
        assert np.max(abs(found[name] - values) / expected["sd_y"]) <= within, name


def assert_gradient(found, expected):
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        assert abs(found[name] - value) <= 1e-5 * (1 + abs(value)), name
