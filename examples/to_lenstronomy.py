#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Rebuilds a fit of crux-lens in lenstronomy, and saves the image that lenstronomy makes of it.

Usage: python to_lenstronomy.py fit/lenstronomy.json image.npy
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from lenstronomy.Data.pixel_grid import PixelGrid
from lenstronomy.Data.psf import PSF
from lenstronomy.ImSim.image_model import ImageModel
from lenstronomy.ImSim.Numerics.numerics import Numerics
from lenstronomy.LensModel.lens_model import LensModel
from lenstronomy.LightModel.light_model import LightModel


def with_arrays(arguments: dict[str, Any]) -> dict[str, Any]:
    return {key: np.array(value) if isinstance(value, list) else value for key, value in arguments.items()}


def image_of(fit: dict[str, Any]) -> Any:
    grid, psf = PixelGrid(**with_arrays(fit["kwargs_grid"])), PSF(**with_arrays(fit["kwargs_psf"]))
    model = ImageModel(
        grid,
        psf,
        LensModel(fit["lens_model_list"]),
        LightModel(fit["source_light_model_list"], deflection_scaling_list=fit["source_deflection_scaling_list"]),
        LightModel(fit["lens_light_model_list"]),
        kwargs_numerics=fit["kwargs_numerics"],
    )
    ny, nx = fit["shape"]
    if ny != nx:  # lenstronomy's grids are square, so the rest of the square is kept dark.
        frame = np.zeros(grid.num_pixel_axes, bool)
        frame[:ny, :nx] = True
        model.ImageNumerics = Numerics(grid, psf, flux_evaluate_indexes=frame, **fit["kwargs_numerics"])
    lists = ("kwargs_lens", "kwargs_source", "kwargs_lens_light")
    return model.image(*([with_arrays(component) for component in fit[name]] for name in lists))[:ny, :nx]


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    np.save(sys.argv[2], image_of(json.loads(Path(sys.argv[1]).read_text())))
