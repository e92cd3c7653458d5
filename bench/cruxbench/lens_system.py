# SPDX-License-Identifier: BSD-3-Clause
"""As much of a model file as the lens cases use, for the peers: a square .npy image, its PSF and its components."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import NDArray

from .harness import Json

SECTIONS = ("mass", "lens_light", "source")
Array = NDArray[Any]


@dataclass(frozen=True)
class System:
    model: Json
    folder: Path
    image: Array
    psf: Array
    points: dict[str, Array]  # By each free parameter's name, in the model's order.

    @property
    def supersample(self) -> int:
        return int(self.model["numerics"]["supersample"])

    @property
    def linear(self) -> bool:
        return bool(self.model["source"][0]["amp"] == "linear")


@dataclass(frozen=True)
class Density:
    """A peer's compiled function, for one size of batch. `prepare` turns rows of points into its argument, and `run`
    gives each one's `chi2`, and the gradient of logp: as `gradient` where that is in the model's own parameters."""

    prepare: Callable[[Array], Any]
    run: Any  # From jax.jit().


def read_columns(path: Path) -> dict[str, Array]:
    with path.open(newline="") as file:
        names, *rows = csv.reader(file)
    return dict(zip(names, np.array(rows, float).T, strict=True))


def read_system(model_path: Path, points_path: Path) -> System:
    model, folder = yaml.safe_load(model_path.read_text()), model_path.parent
    image, psf = (np.load(folder / model["data"][key]).astype(float) for key in ("image", "psf"))
    return System(model, folder, image, psf / psf.sum(), read_columns(points_path))


def prior_of(entry: Json) -> tuple[str, list[float]]:
    (kind,) = entry.keys() - {"value"}
    return kind, [float(number) for number in entry[kind]]


def refinement(pixels: int, s: int) -> Array:
    """M = U (B U)^-1, where U interpolates to the fine grid and B bins back."""
    samples = pixels * s - (s + 1) % 2
    coarse, fine = np.arange(pixels), np.arange(samples)
    place = np.clip((fine + 0.5) * pixels / samples - 0.5, 0, pixels - 1)
    interpolate = np.maximum(1 - np.abs(np.subtract.outer(place, coarse)), 0)
    distance = np.abs(np.subtract.outer(s * (coarse - coarse.mean()), fine - fine.mean()))
    bin_back = np.heaviside(s / 2 - distance, 0.5)
    return np.asarray(np.linalg.solve((bin_back @ interpolate).T, interpolate.T).T)


def fine_psf(system: System) -> Array:
    down, across = (refinement(pixels, system.supersample) for pixels in system.psf.shape)
    psf = down @ system.psf @ across.T
    return np.asarray(psf / psf.sum())


def deflection_scale(cosmology: Json, redshift: float) -> float:
    nodes, weights = np.polynomial.legendre.leggauss(64)

    def distance(z: float) -> float:
        stretch, matter = 1 + z * (nodes + 1) / 2, cosmology["Om0"]
        hubble = np.sqrt(matter * stretch**3 + (1 - matter) * stretch ** (3 + 3 * cosmology["w0"]))
        return float(z / 2 * np.sum(weights / hubble))

    source, reference = (1 - distance(cosmology["z_lens"]) / distance(z) for z in (redshift, cosmology["z_ref"]))
    return source / reference
