# SPDX-License-Identifier: BSD-3-Clause
"""One script for LightGP and for crux.lightgp. Run with LightGP 0.1.2 installed, it prints lightgp_references.json."""

import json

import numpy as np

STEPS = np.arange(40)
X = np.column_stack([3 * np.sin(1.7 * STEPS), 2 * np.cos(0.37 * STEPS**2)]).astype(np.float32)
Y = (1 + np.sin(X[:, 0]) + 0.5 * X[:, 1] + 0.2 * np.cos(7.3 * STEPS**2)).astype(np.float32)
NEW = 0.9 * X[:4] + 0.3


def kernels(gp):
    changed = gp.Scale(gp.Periodic() + gp.Linear())
    changed.set_params([0.3, 0.1, 0.9, -0.4, -1.2])
    return [
        gp.RBF(),
        gp.RBF(length_scale=1.3, signal_var=2.0),
        *(gp.Matern(nu, 1.4, 0.7) for nu in (0.5, 1.5, 2.5)),
        gp.Periodic(1.2, 3.5, 0.8),
        gp.Linear(0.6, 2, 0.4),
        gp.Scale(gp.RBF(2.0), 3.0) + gp.Periodic(period=5.0) * gp.Linear(0.5, 2),
        gp.ProductKernel(gp.SumKernel(gp.RBF(0.7), gp.Matern(1.5)), gp.Scale(gp.RBF(3.0) + gp.Linear(0.1), 0.5)),
        changed,
    ]


def results(model):
    predicted = model.predict(NEW)
    return {"log_likelihood": model.log_marginal_likelihood(), **{key: predicted[key].tolist() for key in predicted}}


def fits(gp):
    means = [None, gp.ZeroMean(), gp.ConstantMean(0.8), gp.LinearMean(2)]
    for k, kernel in enumerate(kernels(gp)):
        model = gp.GPExact(kernel, means[k % 4], 0.1 + 0.01 * k, gp.Backend.CPU, gp.Solver.Cholesky)
        assert model.fit(X, Y)
        yield {"repr": repr(kernel), "params": kernel.get_params(), **results(model)}


def optimum(gp):
    kernel = gp.RBF()
    model = gp.GPExact(kernel, mean=gp.ConstantMean())
    assert model.fit(X, Y) and model.optimize(steps=300)
    return {"params": kernel.get_params(), **results(model)}


if __name__ == "__main__":
    import lightgp

    print("[\n" + ",\n".join(map(json.dumps, [*fits(lightgp), optimum(lightgp)])) + "\n]")
