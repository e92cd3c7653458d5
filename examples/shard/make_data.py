#!/usr/bin/env python3
# SPDX-License-Identifier: BSD-3-Clause
"""Makes the data of the four example jobs of crux-shard. The installed files are what it writes with no option."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Sample = dict[str, Any]  # An array for each entry of a job's `data`.


def stripes(random: Any, direction: Any, sides: tuple[int, ...]) -> Any:
    """A plane wave of 4 to 8 cells, in noise as strong as itself."""
    wave = 2 * np.pi / random.uniform(4, 8) * np.tensordot(direction, np.indices(sides), 1)
    field = np.sqrt(2) * np.cos(wave + random.uniform(0, 2 * np.pi)) + random.standard_normal(sides)
    return np.rint(8 * field).astype(np.int8)[None]


def swell(random: Any, number: int) -> Sample:
    """A noisy picture of waves, whose class is their direction: within 10 degrees of 0, 45, 90 or 135."""
    label = number % 4
    angle = np.radians(45 * label + random.uniform(-10, 10))
    return {"x": stripes(random, [np.sin(angle), np.cos(angle)], (24, 20)), "target": np.int8(label)}


def rock(random: Any, number: int) -> Sample:
    """A noisy scan of layered rock, whose class is the axis across its layers."""
    label = number % 3
    normal = np.eye(3)[label] + random.uniform(-0.15, 0.15, 3)
    return {"x": stripes(random, normal / np.linalg.norm(normal), (12, 8, 8)), "target": np.int8(label)}


def ellipsoid(random: Any, _: int) -> Sample:
    """The pressure coefficient and the velocity on an ellipsoid in a potential flow of unit speed. The velocity is the
    tangential part of the wind, after that has been stretched along each axis by a factor of the whole shape."""
    axes, wind, on_sphere = random.uniform(0.6, 1.4, 3), random.normal([1, 0, 0], 0.3), random.standard_normal((80, 3))
    wind /= np.linalg.norm(wind)
    on_sphere /= np.linalg.norm(on_sphere, axis=1, keepdims=True)
    normals = on_sphere / axes
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)

    step = 0.1  # Of the logarithm of s, in the integrals of abc / ((a^2 + s) sqrt((a^2 + s)(b^2 + s)(c^2 + s))).
    s = np.exp(np.arange(-20, 20, step))[:, None]
    alpha = axes.prod() * step * np.sum(s / (axes**2 + s) / np.sqrt(np.prod(axes**2 + s, 1, keepdims=True)), 0)
    stretched = 2 / (2 - alpha) * wind
    velocity = stretched - (normals @ stretched)[:, None] * normals
    target = np.hstack([1 - np.sum(velocity**2, 1, keepdims=True), velocity])
    return {"points": on_sphere * axes, "normals": normals, "fx": np.tile(wind, (80, 1)), "target": target}


def cloud(random: Any, _: int) -> Sample:
    """A smooth periodic field of deviation 0.5. In a step it drifts by 2 cells, and a tenth of its variance is new."""
    sides = 16, 12
    k2 = np.fft.fftfreq(sides[0])[:, None] ** 2 + np.fft.fftfreq(sides[1]) ** 2
    spectrum = np.exp(-2 * (1.2 * np.pi) ** 2 * k2)
    spectrum *= 0.5 / np.sqrt(np.mean(spectrum**2))
    state, new = np.fft.ifft2(spectrum * np.fft.fft2(random.standard_normal((2, 1, *sides)))).real
    return {"state": state, "target": np.sqrt(0.9) * np.roll(state, 2, axis=1) + np.sqrt(0.1) * new}


# What makes a sample, and how many there are for training and for validation.
JOBS: dict[str, tuple[Callable[[Any, int], Sample], int, int]] = {
    "vit2d": (swell, 64, 32),
    "vit3d": (rock, 48, 24),
    "transolver": (ellipsoid, 24, 8),
    "dit": (cloud, 64, 8),
}


def write(folder: Path, part: str, samples: list[Sample]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in samples[0]:
        values = np.stack([sample[name] for sample in samples])
        np.save(folder / f"{part}_{name}.npy", values.astype(np.float16) if values.dtype.kind == "f" else values)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write, such as data")
    parser.add_argument("--times", type=int, default=1, metavar="N", help="make N times as many samples")
    arguments = parser.parse_args()
    for job, (make, training, validation) in JOBS.items():
        random = np.random.default_rng(0)
        for part, count in ("valid", validation), ("train", training):
            write(arguments.folder / job, part, [make(random, number) for number in range(count * arguments.times)])


if __name__ == "__main__":
    main()
