# SPDX-License-Identifier: BSD-3-Clause
"""Writes draws.npy and, with ArviZ (0.23.4 made the files here), expected.csv. Run it in this folder."""

import arviz as az
import numpy as np
from arviz.stats import diagnostics

CHAINS, DRAWS = 3, 301
SHAPES = [(3, 301), (3, 300), (1, 301), (2, 41), (3, 12), (3, 7), (2, 5), (2, 4), (1, 4)]
rng = np.random.default_rng(5)
az.Numba.disable_numba()  # Its one-pass variance loses digits.


def autoregressive(phi):
    x = rng.normal(size=(CHAINS, DRAWS))
    for i in range(1, DRAWS):
        x[:, i] = phi * x[:, i - 1] + np.sqrt(1 - phi**2) * x[:, i]
    return x


def rejecting(x):
    for i in range(1, DRAWS):
        x[:, i] = np.where(rng.random(CHAINS) < 0.6, x[:, i - 1], x[:, i])
    return x


chain = np.arange(CHAINS)[:, None]
columns = [
    autoregressive(0),
    autoregressive(0.99),
    autoregressive(-0.8),
    autoregressive(0.3) + 2 * chain,
    autoregressive(0.3) * (1 + 2 * chain),
    rng.standard_cauchy((CHAINS, DRAWS)) ** 3,
    rejecting(autoregressive(0.5)),
    rng.poisson(1.5, (CHAINS, DRAWS)),
    np.full((CHAINS, DRAWS), 0.1),
    1000 + 0.01 * autoregressive(0.9),
]
draws = np.stack(columns, axis=-1).astype(np.float32)
np.save("draws.npy", draws)

with open("expected.csv", "w") as out:
    print("chains,draws,parameter,mean,sd,q2.5,q16,q50,q84,q97.5,rhat,ess_bulk,ess_tail,mcse_mean", file=out)
    for chains, length in SHAPES:
        for p in range(len(columns)):
            x = draws[:chains, :length, p].astype(float)
            if chains > 1:
                rhat = az.rhat(x)
            else:  # ArviZ declines one chain, so its steps are taken here.
                halves = diagnostics._split_chains(x)
                rhat = max(diagnostics._rhat(f(halves)) for f in (diagnostics._z_scale, diagnostics._z_fold))
            row = [x.mean(), x.std(ddof=1), *np.quantile(x, [0.025, 0.16, 0.5, 0.84, 0.975])]
            row += [min(rhat, 1e6), az.ess(x, method="bulk"), az.ess(x, method="tail"), az.mcse(x).item()]
            print(chains, length, p, *(f"{value:.11g}" for value in row), sep=",", file=out)
