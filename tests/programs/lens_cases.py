# SPDX-License-Identifier: BSD-3-Clause
"""Small lens models that between them use every profile and every key of `data`.

lens_references.py has lenstronomy work them out, and keeps its answers in lens_references.json.
"""

import json
from pathlib import Path

import numpy as np

LISTS = ("mass", "lens_light", "source")


def near(value, sd=0.1):
    return {"normal": [0.9 * value, sd], "value": value}


def size(value):
    return {"lognormal": [1.1 * value, 0.3], "value": value}


def shape(e1, e2):
    return {"e1": {"truncnormal": [0, 0.3, -0.6, 0.7], "value": e1}, "e2": near(e2, 0.2)}


def at(x, y):
    return {"center_x": near(x), "center_y": near(y)}


def sersic(amp, radius, n, **more):
    index = {"uniform": [0.4, 7], "value": n}
    return {"type": "SERSIC_ELLIPSE", "amp": amp, "R_sersic": size(radius), "n_sersic": index, **more}


MODELS = {
    "galaxy": {
        "data": {
            "image": "image.npy",
            "crop": [18, 21],
            "pixel_scale": 0.13,
            "psf": "psf.npy",
            "noise": {"background_rms": 0.3, "exposure_time": 40},
            "exclude": [[0.7, -0.4, 0.25], [-1.0, 0.9, 0.2]],
        },
        "numerics": {"supersample": 2},
        "mass": [
            {"type": "EPL", "gamma": near(2.15), **shape(0.17, -0.11), "theta_E": size(0.8), **at(0.02, -0.04)},
            {"type": "SHEAR", "gamma1": near(0.03), "gamma2": -0.05},
            {
                "type": "MULTIPOLE",
                "m": 3,
                "a_m": near(0.02),
                "phi_m": near(0.5),
                "center_x": {"same_as": "lens_light.0.center_x"},
                "center_y": {"same_as": "mass.0.center_y"},
            },
        ],
        "lens_light": [sersic(size(30), 0.6, 3.2, **shape(-0.1, 0.05), center_x={"same_as": "mass.0.center_x"})],
        "source": [
            sersic(size(60), 0.2, 1.2, **shape(0.2, 0.1), **at(0.07, 0.05)),
            {"type": "SHAPELETS", "amp": [20, -5, 8, 3, -4, 6], "n_max": 2, "beta": size(0.15), **at(0.1, 0.02)},
        ],
    },
    "group": {
        "data": {
            "image": "image.npy",
            "transform": [[-0.19, 0.07], [0.06, 0.2]],
            "psf": "psf.npy",
            "noise": {"weight": "weight.npy", "exposure_time": "time.npy", "variance_from": "data"},
            "mask": "use.npy",
        },
        "numerics": {"supersample": 2, "convolve": "coarse"},
        "cosmology": {"z_lens": 0.35, "z_ref": 2.0, "Om0": 0.28, "w0": -0.9},
        "mass": [
            {"type": "NFW", "Rs": size(2.5), "alpha_Rs": {"loguniform": [0.05, 5], "value": 0.7}, **at(0.03, 0.11)},
            {
                "type": "DPIE",
                "catalog": "members.csv",
                "scaling": {"theta_E": 0.5, "r_cut": 0.3},
                "theta_E": size(0.3),
                "r_core": 0.04,
                "r_cut": size(2.0),
                "e2": 0.1,
            },
            {"type": "TNFW", "Rs": size(0.6), "alpha_Rs": 0.1, "r_trunc": size(1.4), **at(-0.9, -0.7)},
            {"type": "PJAFFE", "sigma0": size(0.6), "Ra": 0.1, "Rs": size(1.1), **at(1.0, -1.1)},
            {"type": "CONVERGENCE", "kappa": near(0.04)},
        ],
        "source": [
            {"type": "SERSIC", "amp": size(25), "R_sersic": 0.4, "n_sersic": 1, **at(0.2, 0.3), "redshift": 0.9},
            {
                "type": "GAUSSIAN_ELLIPSE",
                "amp": size(30),
                "sigma": size(0.3),
                **shape(0.1, -0.2),
                **at(-0.3, 0.1),
                "deflection_scale": {"uniform": [0.5, 2], "value": 1.2},
            },
        ],
    },
    "solved": {
        "data": {
            "image": "image.npy",
            "crop": [16, 18],
            "center": {"pixel": [12.4, 9.7]},
            "pixel_scale": 0.14,
            "psf": "psf.npy",
            "noise": {"variance": "variance.npy", "exposure_time": 60},
            "exclude": "bad.npy",
            "mask_radius": 1.3,
        },
        "numerics": {"supersample": 3},
        "mass": [
            {"type": "SIE", "theta_E": size(0.5), **shape(-0.12, 0.2), **at(0.01, 0.03)},
            {"type": "NIE", "theta_E": size(0.25), "s_scale": size(0.1), **shape(0.1, 0.1), **at(-0.1, 0.06)},
            {"type": "SIS", "theta_E": size(0.06), **at(0.83, 0.4)},
            {"type": "POINT_MASS", "theta_E": size(0.1), **at(-2.0, 1.7)},
        ],
        "lens_light": [
            {**sersic(size(9), 0.7, 2.5, **shape(0.05, 0.1)), "type": "CORE_SERSIC", "Rb": size(0.15), "gamma": 0.2},
            {"type": "UNIFORM", "amp": "linear"},
        ],
        "source": [
            sersic("linear", 0.25, 0.9, **at(0.05, -0.08)),
            {"type": "SHAPELETS", "amp": "linear", "n_max": 2, "beta": size(0.13), **at(0.09, -0.02)},
        ],
    },
}

MEMBERS = [  # A None is an empty cell.
    {"center_x": 0.93, "center_y": 0.52, "e1": 0.15, "r_core": None, "luminosity": 1.7},
    {"center_x": -1.21, "center_y": 0.33, "e1": -0.2, "r_core": 0.12, "luminosity": 0.6},
    {"center_x": 0.14, "center_y": -1.37, "e1": 0.03, "r_core": None, "luminosity": 0.25},
]


def arrays():
    """The data files, by formulas that every NumPy evaluates alike."""
    j, i = np.mgrid[:22, :25].astype(float)
    rough = np.sin(12.9 * i + 7.3 * j * j + 0.37 * i * j)
    radius = np.hypot(i - 12, j - 10.5)
    image = 2.5 * np.exp(-((radius - 5.5) ** 2) / 3) + 3 / (1 + radius**2 / 3) + 0.4 * rough
    v, u = np.mgrid[-2:3, -3:4]
    psf = np.exp(-(u**2 + 1.7 * v**2 + 0.6 * u * v) / 2) * (1 + 0.25 * np.tanh(u + 0.5 * v))
    return {
        "image.npy": image,
        "psf.npy": psf / psf.sum(),
        "weight.npy": np.where((i + 3 * j) % 41 == 7, 0, 8 + 2 * rough),
        "variance.npy": 0.1 + 0.002 * i,
        "time.npy": 50 + j,
        "use.npy": (radius < 12).astype(np.uint8),
        "bad.npy": abs(i - 15) + abs(j - 7) < 2,
    }


def free_parameters(model):
    """The entries that have a prior, by NAME."""
    return {
        f"{name}.{index}.{key}": entry
        for name in LISTS
        for index, component in enumerate(model.get(name, []))
        for key, entry in component.items()
        if isinstance(entry, dict) and "value" in entry
    }


def points(model):
    """`value`, and two points near it."""
    values = np.array([entry["value"] for entry in free_parameters(model).values()])
    return np.array([values * (1 + 0.07 * k * np.sin(k + 2.0 * np.arange(len(values)))) for k in range(3)])


def write_case(name):
    """Writes model.yaml, its data and points.csv to the current folder."""
    model = MODELS[name]
    Path("model.yaml").write_text(json.dumps(model))
    for file, values in arrays().items():
        np.save(file, values)
    rows = [",".join("" if cell is None else str(cell) for cell in member.values()) for member in MEMBERS]
    Path("members.csv").write_text("\n".join([",".join(MEMBERS[0]), *rows]) + "\n")
    names = list(free_parameters(model))
    np.savetxt("points.csv", points(model)[:, ::-1], delimiter=",", header=",".join(names[::-1]), comments="")
    return model
