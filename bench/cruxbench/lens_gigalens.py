# SPDX-License-Identifier: BSD-3-Clause
"""The lens cases in GIGA-Lens 2, on JAX, with its default of 18 terms for the EPL."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from gigalens.jax import model, simulator
from gigalens.jax.profiles import light, mass
from gigalens.model import PhysicalModel
from gigalens.simulator import SimulatorConfig
from tensorflow_probability.substrates.jax import distributions

from .harness import Json
from .lens_system import SECTIONS, Array, Density, System, fine_psf, prior_of

MASSES = {"EPL": mass.epl.EPL, "SHEAR": mass.shear.Shear}
PRIORS = {
    "normal": distributions.Normal,
    "lognormal": lambda median, sd: distributions.LogNormal(math.log(median), sd),
    "uniform": distributions.Uniform,
    "truncnormal": distributions.TruncatedNormal,
}


def nested(system: System, leaves: list[Any]) -> list[list[Json]]:
    """One thing for each free parameter, arranged and named as GIGA-Lens has them."""
    tree: list[list[Json]] = [[{} for _ in system.model[section]] for section in SECTIONS]
    for name, leaf in zip(system.points, leaves, strict=True):
        section, index, key = name.split(".")
        tree[SECTIONS.index(section)][int(index)]["Ie" if key == "amp" else key] = leaf
    return tree


def joint_prior(system: System) -> Any:
    paths = [name.split(".") for name in system.points]
    priors = [prior_of(system.model[section][int(index)][key]) for section, index, key in paths]
    tree = nested(system, [PRIORS[kind](*arguments) for kind, arguments in priors])
    sequence, named = distributions.JointDistributionSequential, distributions.JointDistributionNamed
    return sequence([sequence([named(part) for part in section]) for section in tree])


def make_simulator(system: System, batch: int) -> Any:
    masses = [MASSES[part["type"]]() for part in system.model["mass"]]
    lights = (
        [light.sersic.SersicEllipse(use_lstsq=system.linear) for _ in system.model[name]] for name in SECTIONS[1:]
    )
    camera = SimulatorConfig(system.model["data"]["pixel_scale"], len(system.image), system.supersample, system.psf)
    made = simulator.LensSimulator(PhysicalModel(masses, *lights), camera, batch)
    # Its own fine PSF has the same size, but does not bin back to the given one, and so gives another chi2.
    flipped = jnp.asarray(fine_psf(system)[::-1, ::-1], "float32")
    made.kernel = jnp.broadcast_to(flipped[:, :, None, None], made.kernel.shape)
    made.flat_kernel = flipped.reshape(made.flat_kernel.shape)
    return made


def density(system: System, batch: int) -> Density:
    images, noise = make_simulator(system, batch), system.model["data"]["noise"]
    kind = model.BackwardProbModel if system.linear else model.ForwardProbModel
    posterior = kind(
        joint_prior(system), system.image.astype("float32"), noise["background_rms"], noise["exposure_time"]
    )

    def prepare(points: Array) -> Any:
        return jnp.stack(posterior.bij.inverse(nested(system, list(jnp.asarray(points.T, "float32")))), axis=1)

    def total(z: Any) -> tuple[Any, Any]:
        logp, mean_chi2 = posterior.log_prob(images, z)
        return logp.sum(), mean_chi2

    def run(z: Any) -> Json:
        (logp, mean_chi2), gradient = jax.value_and_grad(total, has_aux=True)(z)
        return {"logp": logp, "chi2": mean_chi2 * system.image.size, "unconstrained_gradient": gradient}

    return Density(prepare, jax.jit(run))
