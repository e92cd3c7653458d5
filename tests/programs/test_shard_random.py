# SPDX-License-Identifier: BSD-3-Clause
"""Random models on random layouts equal PyTorch. CRUX_RANDOM_SEEDS="7 8 9" tries other jobs than the usual ones."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from program_support import execute, full_only
from shard_support import compute, read_tensors, write_tensors

pytestmark = full_only

SEEDS = [int(seed) for seed in os.environ.get("CRUX_RANDOM_SEEDS", "").split()] or range(13)


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("random")
    python = os.environ.get("CRUX_TORCH_PYTHON", sys.executable)
    done = execute([python, str(Path(__file__).parent / "shard_random.py"), *(str(folder / str(s)) for s in SEEDS)])
    if done.returncode == 77:
        pytest.skip(f"{done.stderr.splitlines()[-1]}; CRUX_TORCH_PYTHON names the Python to use")
    assert done.returncode == 0, done.stderr
    return folder


def differences(chains, expected, kind, gradients=None):
    """A line for each chain that differs. Each is measured against its own largest value, and its largest gradient."""
    output, start = np.load("out/output.npy"), 0
    for chain in chains:
        wanted = expected[f"{kind}.{chain['name']}"]
        errors = {kind: np.abs(output[:, start : start + wanted.shape[1]] - wanted).max() / np.abs(wanted).max()}
        start += wanted.shape[1]
        if gradients:
            largest = max(np.abs(expected[name]).max() for name in chain["gradients"])
            errors |= {name: np.abs(gradients[name] - expected[name]).max() / largest for name in chain["gradients"]}
        wrong = {name: float(error) for name, error in errors.items() if not error <= 1e-4}
        if wrong:
            yield "\n    ".join(map(str, [f"{chain['name']} is off by {wrong}", chain["inputs"], *chain["layers"]]))


def check_job(folder, verb, turn, *more):
    """It runs on the job's layout of that number."""
    cases, expected = json.loads((folder / "cases.json").read_text()), dict(np.load(folder / "expected.npz"))
    write_tensors(folder / "weights.safetensors", np.load(folder / "weights.npz"))
    options = [*cases["options"][turn % len(cases["options"])], *more]
    if verb == "infer":
        options = [*(word for word in options if word != "--recompute"), "--batch", str(cases["batch"])]
    assert compute(verb, *options, job=folder / "job.yaml")["gathers"] == []
    gradients = read_tensors("out/grads.safetensors") if verb == "grad" else None
    wrong = list(differences(cases["chains"], expected, "output" if gradients else "infer", gradients))
    assert not wrong, "\n".join([f"with {' '.join(options)}:", *wrong])


@pytest.mark.parametrize("seed", SEEDS)
def test_gradients(jobs, seed):
    check_job(jobs / str(seed), "grad", seed)


@pytest.mark.parametrize("seed", SEEDS[::3])
def test_inference(jobs, seed):
    check_job(jobs / str(seed), "infer", seed + 1)


@pytest.mark.parametrize("device", ["opencl", "cuda"])
def test_devices(jobs, device):
    check_job(jobs / str(SEEDS[0]), "grad", 0, "--device", device)
