# SPDX-License-Identifier: BSD-3-Clause
"""What the tests of crux-lens's fits share: running them, and two small systems whose images NumPy makes."""

import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from gp_support import BUILD, MPIEXEC, PICTURES, SOURCE, execute, skip_if_device_is_absent

PROGRAM = str(BUILD / "crux-lens")
DATA = SOURCE.parent / "shared" / "data" / "lens"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the data of the acceptance cases is absent")

COLUMNS = ["mean", "sd", "q2.5", "q16", "q50", "q84", "q97.5", "rhat", "ess_bulk", "ess_tail", "mcse_mean"]
STAGE_FILES = {
    "map": {"map.yaml", "lenstronomy.json", "model.fits", "model.png", "loss.png"},
    "svi": {"surrogate.safetensors", "loss.png"},
    "hmc": {"samples.npy", "sample_stats.npy", "corner.png", "trace.png"},
}


def files_of(*stages, plots=True):
    names = {"parameters.csv", "checkpoint.safetensors", "summary.json"}.union(*(STAGE_FILES[s] for s in stages))
    return {name for name in names if (plots and PICTURES) or not name.endswith(".png")}


def listing(folder):
    return {path.name for path in Path(folder).iterdir()}


def draws(folder):
    return Path(folder, "samples.npy").read_bytes()


def read_summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


# ---- Running the program ----


def command(arguments, ranks=0):
    if ranks and not MPIEXEC:
        pytest.skip("no MPI launcher")
    return [*([*MPIEXEC, "-n", str(ranks)] if ranks else []), PROGRAM, *map(str, arguments)]


def run(*arguments, status=0, ranks=0, **how):
    done = execute(command(arguments, ranks), **how)
    skip_if_device_is_absent(done, status)
    assert done.returncode in np.atleast_1d(status), done.stderr
    return done


def summary(*arguments, **how):
    return json.loads(run(*arguments, "--json", **how).stdout)


def settings(**entries):
    """settings(hmc__chains=2) is --set fit.hmc.chains=2."""
    return [word for key, value in entries.items() for word in ("--set", f"fit.{key.replace('__', '.')}={value}")]


def contents():
    visible = (path for path in Path().rglob("*") if not any(part.startswith(".") for part in path.parts))
    return {path: path.is_file() and path.read_bytes() for path in visible}


def refused(*arguments, says, **how):
    """Checks for status 2, a message that holds each text of `says`, and no change to any file."""
    before = contents()
    done = run(*arguments, status=2, **how)
    assert done.stdout == ""
    for text in says:
        assert text in done.stderr
    assert contents() == before


def last_rank(launcher):
    children = Path(f"/proc/{launcher}/task/{launcher}/children")
    found = [int(pid) for pid in children.read_text().split()] if children.exists() else []
    ranks = [pid for pid in found if "lens" in Path(f"/proc/{pid}/comm").read_text()]
    return max(ranks) if ranks else launcher


def interrupt(arguments, number, when, ranks=0):
    """Sends the signal, under MPI to one rank, once `when()` holds. Returns the status and the messages."""
    words = command(arguments, ranks)
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not when():
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.002)
            os.kill(last_rank(process.pid) if ranks else process.pid, number)
            errors = process.communicate(timeout=120)[1]
        finally:
            process.kill()
    return process.returncode, errors


# ---- Systems ----

SIDE, SCALE, SIGMA = 16, 0.2, 0.05
X, Y = np.meshgrid(*2 * [SCALE * (np.arange(SIDE) - (SIDE - 1) / 2)])
PSF = np.outer([0.1, 0.8, 0.1], [0.1, 0.8, 0.1])

HEAD = f"""data:
  image: image.npy
  pixel_scale: {SCALE}
  psf: psf.npy
  noise: {{background_rms: {SIGMA}}}
fit:
  map: {{starts: 8, steps: 60}}
  svi: {{draws: 8, steps: 40}}
  hmc: {{chains: 5, warmup: 60, draws: 100, rhat: 1.1, ess: 50}}
  plots: false
"""

RING = """mass:
  - {type: SIS, theta_E: {lognormal: [1, 0.1]}}
source:
  - type: GAUSSIAN_ELLIPSE
    amp: {lognormal: [8, 0.2]}
    sigma: 0.25
    center_x: {normal: [0, 0.05]}
"""
RING_NAMES = ["mass.0.theta_E", "source.0.amp", "source.0.center_x"]

# The image is linear in both amplitudes, and their priors are normal: so is the posterior.
LINEAR = """lens_light:
  - {type: GAUSSIAN_ELLIPSE, amp: {normal: [10, 0.5]}, sigma: 0.8}
  - {type: UNIFORM, amp: {normal: [0, 1]}}
"""


def gaussian(x, y, sigma):
    return np.exp(-(x**2 + y**2) / (2 * sigma**2)) / (2 * np.pi * sigma**2)


def observe(brightness):
    padded = np.pad(brightness, 1)
    return SCALE**2 * sum(PSF[j, i] * padded[j : j + SIDE, i : i + SIDE] for j in range(3) for i in range(3))


def ring(theta_e=1.05, amp=8.5, center_x=0.04):
    shrink = 1 - theta_e / np.hypot(X, Y)
    return observe(amp * gaussian(shrink * X - center_x, shrink * Y, 0.25))


def noisy(image, seed=1):
    return image + SIGMA * np.random.default_rng(seed).normal(size=image.shape)


def write_system(components=RING, image=None):
    np.save("psf.npy", PSF)
    np.save("image.npy", noisy(ring()) if image is None else image)
    Path("model.yaml").write_text(HEAD + components)
