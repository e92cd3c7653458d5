# SPDX-License-Identifier: BSD-3-Clause
"""Writes lens_references.json: the cases of lens_cases.py by lenstronomy, SciPy and Astropy, with nothing of Crux.

Run it by hand, in this folder, after changing a case.
"""

import json
from pathlib import Path

import lenstronomy
import numpy as np
from astropy.cosmology import FlatwCDM
from astropy.nddata import Cutout2D
from lens_cases import LISTS, MEMBERS, MODELS, arrays, free_parameters, points
from lenstronomy.LensModel.lens_model import LensModel
from lenstronomy.LightModel.light_model import LightModel
from scipy import signal, stats

PRIORS = {
    "normal": stats.norm,
    "lognormal": lambda median, sd: stats.lognorm(sd, scale=median),
    "uniform": lambda lo, hi: stats.uniform(lo, hi - lo),
    "loguniform": stats.loguniform,
    "truncnormal": lambda mean, sd, lo, hi: stats.truncnorm((lo - mean) / sd, (hi - mean) / sd, mean, sd),
}


def refinement(n, s):
    fine = n * s - (s % 2 == 0)
    up = np.array([np.interp((np.arange(fine) + 0.5) / fine, (np.arange(n) + 0.5) / n, unit) for unit in np.eye(n)]).T
    distance = abs(np.arange(fine) - (fine - 1) / 2 - s * (np.arange(n)[:, None] - (n - 1) / 2))
    return up @ np.linalg.inv(((distance < s / 2) + 0.5 * (distance == s / 2)) @ up)


class Case:
    def __init__(self, model):
        self.model, self.data, self.s = model, model["data"], model["numerics"]["supersample"]
        self.free = free_parameters(model)
        self.image = self.cut("image.npy")
        self.transform = np.array(self.data.get("transform", np.eye(2) * self.data.get("pixel_scale", 0)))
        x, y = self.grid(1)
        noise, exclude = self.data["noise"], self.data.get("exclude", [])
        self.used = np.hypot(x, y) <= self.data.get("mask_radius", np.inf)
        self.used &= self.cut(self.data.get("mask", 1)) * self.cut(noise.get("weight", 1)) != 0
        if isinstance(exclude, str):
            self.used &= self.cut(exclude) == 0
        else:
            self.used &= np.all([np.hypot(x - a, y - b) > r for a, b, r in exclude], axis=0)

    def cut(self, entry):
        if not isinstance(entry, str):
            return entry
        whole = arrays()[entry].astype(float)
        middle = self.data.get("center", {}).get("pixel", (np.array(whole.shape[::-1]) - 1) / 2)
        return Cutout2D(whole, middle, self.data.get("crop", whole.shape)).data

    def grid(self, s):
        ny, nx = self.image.shape
        j, i = (np.mgrid[: ny * s, : nx * s] + 0.5) / s
        return np.einsum("ab,b...", self.transform, [i - nx / 2, j - ny / 2]).transpose(2, 0, 1)

    def observe(self, brightness):
        ny, nx = self.image.shape
        psf, s, samples = arrays()["psf.npy"], self.s, brightness.reshape(ny * self.s, nx * self.s)
        coarse = self.model["numerics"].get("convolve") == "coarse"
        if not coarse:
            fine = refinement(psf.shape[0], s) @ psf @ refinement(psf.shape[1], s).T
            samples = signal.convolve2d(samples, fine / fine.sum(), "same")
        pixels = samples.reshape(ny, s, nx, s).mean((1, 3))
        return (signal.convolve2d(pixels, psf, "same") if coarse else pixels) * abs(np.linalg.det(self.transform))

    def components(self, name, point):
        """Each as its type and its numbers, with catalogues expanded."""

        def number(path):
            which, index, key = path.split(".")
            entry = self.model[which][int(index)][key]
            return (
                number(entry["same_as"]) if isinstance(entry, dict) and "same_as" in entry else point.get(path, entry)
            )

        for index, written in enumerate(self.model.get(name, [])):
            p = {key: number(f"{name}.{index}.{key}") for key in written}
            kind, scaling = p.pop("type"), p.pop("scaling", {})
            if "ELLIPSE" in kind:
                p = {"e1": 0, "e2": 0, **p}
            for member in MEMBERS if p.pop("catalog", None) else [{}]:
                scaled = {key: p[key] * member["luminosity"] ** power for key, power in scaling.items()}
                fixed = {key: cell for key, cell in member.items() if cell is not None and key != "luminosity"}
                yield kind, {**p, **scaled, **fixed}

    def deflection(self, point, x, y):
        alpha = np.zeros((2, len(x)))
        for kind, p in self.components("mass", point):
            if kind != "DPIE":
                alpha += LensModel([kind]).alpha(x, y, [p])
                continue
            core, cut, theta = p.pop("r_core"), p.pop("r_cut"), p.pop("theta_E")
            m = np.sqrt(1 - p["e1"] ** 2 - p["e2"] ** 2)
            inner, outer = (
                LensModel(["NIE"]).alpha(x, y, [{"theta_E": 1, "s_scale": m * r, **p}]) for r in (core, cut)
            )
            alpha += theta * m * cut / (cut - core) * np.subtract(inner, outer)
        return alpha

    def scale(self, p):
        if "redshift" not in p:
            return p.pop("deflection_scale", 1)
        c = self.model["cosmology"]
        universe = FlatwCDM(H0=70, Om0=c["Om0"], w0=c["w0"])
        chi = universe.comoving_distance([c["z_lens"], p.pop("redshift"), c["z_ref"]]).value
        return (1 - chi[0] / chi[1]) / (1 - chi[0] / chi[2])

    def variance(self, model):
        noise = self.data["noise"]
        with np.errstate(divide="ignore"):
            background = noise.get("background_rms", 0) ** 2 + self.cut(noise.get("variance", 0))
            background = background + np.divide(1, self.cut(noise.get("weight", np.inf)))
        photons = self.image if model is None or noise.get("variance_from") == "data" else model
        return background + np.maximum(photons, 0) / self.cut(noise["exposure_time"])

    def render(self, point):
        """The lens light, the lensed source and the variance."""
        x, y = (axis.ravel() for axis in self.grid(self.s))
        alpha, parts, basis = self.deflection(point, x, y), np.zeros((2, *self.image.shape)), []
        for part, name in enumerate(LISTS[1:]):
            for kind, p in self.components(name, point):
                k = self.scale(p) * part
                rays, light = (x - k * alpha[0], y - k * alpha[1]), LightModel([kind])
                if p["amp"] == "linear":
                    basis += [(part, self.observe(b)) for b in light.functions_split(*rays, [{**p, "amp": 1}])[0]]
                else:
                    parts[part] += self.observe(light.surface_brightness(*rays, [{**p, "amp": np.array(p["amp"])}]))
        variance = self.variance(None if basis else parts.sum(0))
        if basis:
            design = np.array([(b / np.sqrt(variance))[self.used] for _, b in basis]).T
            rest = ((self.image - parts.sum(0)) / np.sqrt(variance))[self.used]
            for (part, b), amplitude in zip(basis, np.linalg.lstsq(design, rest)[0], strict=True):
                parts[part] += amplitude * b
        return *parts, variance

    def scores(self, values):
        light, source, variance = self.render(dict(zip(self.free, values, strict=True)))
        chi2 = np.sum(((self.image - light - source) ** 2 / variance)[self.used])
        like = -(chi2 + np.log(2 * np.pi * variance[self.used]).sum()) / 2
        kinds = [next(iter(entry.items())) for entry in self.free.values()]
        prior = sum(PRIORS[kind](*arguments).logpdf(x) for (kind, arguments), x in zip(kinds, values, strict=True))
        return [like + prior, like, prior, chi2]

    def row(self, values, h=1e-5):
        """The scores, and the gradient by a central difference of fourth order."""

        def difference(step):
            return self.scores(values + step)[0] - self.scores(values - step)[0]

        return self.scores(values) + [
            (8 * difference(e) - difference(2 * e)) / (12 * h) for e in h * np.eye(len(values))
        ]


def rounded(values):
    return [float(f"{value:.11g}") for value in np.ravel(values)]


lines = [f'"lenstronomy": "{lenstronomy.__version__}"']
for name, model in MODELS.items():
    case = Case(model)
    light, source, _ = case.render(dict(zip(case.free, points(model)[0], strict=True)))
    found = {"shape": light.shape, "pixels": int(case.used.sum()), "image": rounded(light + source)}
    found |= {"source_flux": source.sum(), "rows": [rounded(case.row(point)) for point in points(model)]}
    lines.append(f'"{name}": {json.dumps(found)}')
Path("lens_references.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
