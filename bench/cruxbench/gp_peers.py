# SPDX-License-Identifier: BSD-3-Clause
"""The jobs of gp.py in each peer, by its quickest exact path: python -m cruxbench.gp_peers PACKAGE JOB.npz DEVICE

A gradient is with respect to the logarithms of the scale, the lengths and the noise, in that order."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .gp import CO2_MEAN, CO2_NOISE, NOISE
from .harness import Json
from .peer import serve


@dataclass(frozen=True)
class Inputs:
    kernel: str
    gradient: bool
    x: NDArray[Any]
    y: NDArray[Any]
    x_test: NDArray[Any]
    torch_device: str


def with_lightgp(job: Inputs) -> Json:
    import lightgp

    kernel = lightgp.RBF() if job.kernel == "rbf" else lightgp.Matern(2.5)
    model = lightgp.GPExact(kernel, noise_var=NOISE, backend=lightgp.Backend.CPU, solver=lightgp.Solver.Cholesky)
    if not model.fit(job.x, job.y):
        raise RuntimeError("LightGP could not factor the matrix")
    predicted = model.predict(job.x_test)
    return {"log_likelihood": model.log_marginal_likelihood(), "mean": predicted["mean"], "sd": predicted["var"] ** 0.5}


def with_scikit_learn(job: Inputs) -> Json:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ExpSineSquared, Matern, RationalQuadratic, WhiteKernel

    if job.kernel == "co2":
        seasons = ExpSineSquared(length_scale=1.3, periodicity=1, periodicity_bounds="fixed")
        weather = RationalQuadratic(length_scale=1.2, alpha=0.78)
        kernel = 66**2 * RBF(67) + 2.4**2 * RBF(90) * seasons + 0.66**2 * weather + 0.18**2 * RBF(0.134)
        model = GaussianProcessRegressor(kernel + WhiteKernel(CO2_NOISE)).fit(job.x, job.y - CO2_MEAN)
        return {"optimum": model.log_marginal_likelihood_value_}

    if job.gradient:
        kernel = 1.0 * Matern([1.0] * job.x.shape[1], nu=2.5) + WhiteKernel(NOISE)
        model = GaussianProcessRegressor(kernel, alpha=0)
        model.kernel_, model.X_train_, model.y_train_ = kernel, job.x, job.y  # fit() would factor once more.
        value, gradient = model.log_marginal_likelihood(kernel.theta, eval_gradient=True)
        return {"log_likelihood": value, "gradient": gradient}

    kernel = RBF() if job.kernel == "rbf" else Matern(nu=2.5)
    model = GaussianProcessRegressor(kernel, alpha=NOISE, optimizer=None).fit(job.x, job.y)
    mean, sd = model.predict(job.x_test, return_std=True)
    return {"log_likelihood": model.log_marginal_likelihood_value_, "mean": mean, "sd": sd}


def import_gpytorch() -> tuple[Any, Any]:
    import torch

    # GPyTorch decorates its CG steps with a compiler that newer PyTorch lacks.
    vars(torch.jit).setdefault("script", lambda function: function)
    import gpytorch

    return gpytorch, torch


def gpytorch_model(job: Inputs) -> Any:
    gpytorch, torch = import_gpytorch()
    x, y = (torch.from_numpy(array).to(job.torch_device) for array in (job.x, job.y))
    lengths = x.shape[1] if job.gradient else None
    shape = gpytorch.kernels.RBFKernel() if job.kernel == "rbf" else gpytorch.kernels.MaternKernel(ard_num_dims=lengths)

    class Regression(gpytorch.models.ExactGP):  # type: ignore[misc, name-defined]
        def forward(self, at: Any) -> Any:
            return gpytorch.distributions.MultivariateNormal(torch.zeros_like(at[:, 0]), self.kernel(at))

    model = Regression(x, y, gpytorch.likelihoods.GaussianLikelihood())
    model.kernel = gpytorch.kernels.ScaleKernel(shape) if job.gradient else shape
    model.to(x.device, x.dtype)
    model.likelihood.noise, shape.lengthscale = x.new_tensor(NOISE), x.new_tensor(1)
    if job.gradient:
        model.kernel.outputscale = x.new_tensor(1)
    return model


def with_gpytorch(job: Inputs) -> Json:
    gpytorch, torch = import_gpytorch()
    model = gpytorch_model(job)
    with gpytorch.settings.max_cholesky_size(math.inf), torch.set_grad_enabled(job.gradient):
        if not job.gradient:  # It is spared the likelihood, for which it would factor the matrix again.
            predicted = model.eval()(torch.from_numpy(job.x_test).to(job.torch_device))
            return {"mean": predicted.mean.cpu(), "sd": predicted.variance.sqrt().cpu()}
        value = model.likelihood(model(*model.train_inputs)).log_prob(model.train_targets)
        scaled, shape, likelihood = model.kernel, model.kernel.base_kernel, model.likelihood
        raw = [scaled.raw_outputscale, shape.raw_lengthscale, likelihood.raw_noise]
        actual = [scaled.outputscale, shape.lengthscale, likelihood.noise]
        # Each parameter is a softplus of its raw value, whose slope is the sigmoid.
        slopes = [g * a / r.sigmoid() for g, a, r in zip(torch.autograd.grad(value, raw), actual, raw, strict=True)]
        return {"log_likelihood": value.item(), "gradient": torch.cat([slope.flatten() for slope in slopes]).cpu()}


PEERS: dict[str, Callable[[Inputs], Json]] = {
    "lightgp": with_lightgp,
    "scikit-learn": with_scikit_learn,
    "gpytorch": with_gpytorch,
}


def read_inputs(path: str, device: str) -> Inputs:
    with np.load(path) as saved:
        arrays = saved["x"], saved["y"], saved["x_test"]
        return Inputs(str(saved["kernel"]), bool(saved["gradient"]), *arrays, "cuda" if device == "cuda" else "cpu")


def main(package: str, path: str, device: str) -> None:
    job = read_inputs(path, device)
    serve(package, lambda: PEERS[package](job))


if __name__ == "__main__":
    main(*sys.argv[1:])
