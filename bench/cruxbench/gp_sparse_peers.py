# SPDX-License-Identifier: BSD-3-Clause
"""The job of gp_sparse.py in each peer: python -m cruxbench.gp_sparse_peers PACKAGE JOB.npz INDUCING.csv DEVICE"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .gp import NOISE
from .gp_peers import Inputs, gpytorch_model, import_gpytorch, read_inputs
from .harness import Json
from .peer import serve


def with_lightgp(job: Inputs, points: NDArray[Any]) -> Json:
    """It chooses as many points of its own."""
    import lightgp

    model = lightgp.GPSparse(noise_var=NOISE, backend=lightgp.Backend.CPU)
    if not model.fit(job.x, job.y, num_inducing=len(points)):
        raise RuntimeError("LightGP's fit failed")
    predicted = model.predict(job.x_test)
    return {"mean": predicted["mean"], "sd": predicted["var"] ** 0.5}


def with_gpytorch(job: Inputs, points: NDArray[Any]) -> Json:
    """With its default diagonal correction, without which its variance would leave out what the points miss."""
    gpytorch, torch = import_gpytorch()
    model = gpytorch_model(job)
    inducing, x_test = (torch.from_numpy(array).to(job.torch_device) for array in (points, job.x_test))
    model.kernel = gpytorch.kernels.InducingPointKernel(model.kernel, inducing, model.likelihood)
    with torch.no_grad():
        predicted = model.eval()(x_test)
        return {"mean": predicted.mean.cpu(), "sd": predicted.variance.sqrt().cpu()}


PEERS = {"lightgp": with_lightgp, "gpytorch": with_gpytorch}


def main(package: str, path: str, inducing: str, device: str) -> None:
    job = read_inputs(path, device)
    points = np.loadtxt(inducing, job.x.dtype, delimiter=",", skiprows=1)
    serve(package, lambda: PEERS[package](job, points))


if __name__ == "__main__":
    main(*sys.argv[1:])
