# SPDX-License-Identifier: BSD-3-Clause
"""What the tests of crux-shard share: running it, its files, and the measure by which results equal PyTorch's."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from program_support import SOURCE, Program

SHARD = Program("crux-shard")
run, summary, refused, interrupt = SHARD.run, SHARD.summary, SHARD.refused, SHARD.interrupt
DATA = SOURCE.parent / "shared" / "data" / "shard"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the data of the acceptance cases is absent")

DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "U8": "u1"}


# ---- Files ----


def read_tensors(path):
    data = Path(path).read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    entries = {name: entry for name, entry in json.loads(data[8:start]).items() if name != "__metadata__"}
    return {
        name: np.frombuffer(data[start:][slice(*e["data_offsets"])], DTYPES[e["dtype"]]).reshape(e["shape"])
        for name, e in entries.items()
    }


def write_tensors(path, tensors):
    header, data = {}, b""
    for name, values in tensors.items():
        dtype = next(key for key, known in DTYPES.items() if values.dtype == known)
        header[name] = {"dtype": dtype, "shape": values.shape, "data_offsets": [len(data), len(data) + values.nbytes]}
        data += values.tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + data)


def write_job(job, path="job.yaml", **arrays):
    """`job` is YAML text, or a dict. Each array is saved as NAME.npy."""
    Path(path).write_text(job if isinstance(job, str) else json.dumps(job, indent=1))
    for name, values in arrays.items():
        np.save(f"{name}.npy", values)
    return path


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


# ---- Running ----


def ranks_of(options):
    """The product of the --mesh among them."""
    mesh = options[options.index("--mesh") + 1] if "--mesh" in options else ""
    return math.prod(int(size) for size in re.findall(r"\d+", mesh))


def compute(verb, *options, job="job.yaml", folder="out", **how):
    """The summary of a run on as many ranks as its --mesh has. It replaces any earlier one in `folder`."""
    ranks = ranks_of(options)
    return summary(verb, job, "-o", folder, "--force", *options, ranks=ranks if ranks > 1 else 0, **how)


# ---- Comparing ----


def assert_equal(found, expected, tolerance=1e-4, floor=0.0, name=""):
    """max|found - expected| <= tolerance (max|expected| + floor)"""
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    assert found.shape == expected.shape, name
    error, limit = np.abs(found - expected).max(), tolerance * (np.abs(expected).max() + floor)
    assert error <= limit, f"{name}: off by {error:.3g}, where {limit:.3g} is allowed"


def assert_equal_gradients(found, expected, tolerance=1e-4):
    """Some are zero in theory, so each also gets 1% of the largest entry of all."""
    assert set(found) == set(expected)
    largest = max((np.abs(values).max() for values in expected.values()), default=0)
    for name, values in expected.items():
        assert_equal(found[name], values, tolerance, 0.01 * largest, name)


def expected_gradients(expected):
    return {name.removeprefix("grad."): values for name, values in expected.items() if name.startswith("grad.")}


def check_case(case, *options, verbs=("grad", "infer", "train")):
    """Runs a reference case, such as "ops/conv3d", and compares all that it has for those verbs."""
    job, expected = DATA / case / "job.yaml", read_tensors(DATA / case / "expect.safetensors")
    results = []
    if "grad" in verbs:
        results.append(compute("grad", *options, job=job, folder="grad"))
        assert_equal(np.load("grad/output.npy"), expected["output"], name="output")
        assert_equal([results[-1]["loss"]], expected["loss"], name="loss")
        assert_equal_gradients(read_tensors("grad/grads.safetensors"), expected_gradients(expected))
    if "infer" in verbs:
        batch = ["--batch", "3"] if case == "ops/reductions" else []
        results.append(compute("infer", *options, *batch, job=job, folder="infer"))
        assert_equal(np.load("infer/output.npy"), expected.get("infer", expected["output"]), name="infer")
    if "train" in verbs and "losses" in expected:
        results.append(compute("train", *options, job=job, folder="train"))
        for key in ("losses", "grad_norms"):
            assert_equal(results[-1][key], expected[key], 1e-3, name=key)
        compute("infer", "--set", "weights=train/weights.safetensors", job=job, folder="trained")
        assert_equal(np.load("trained/output.npy"), expected["trained"], 1e-3, name="trained")
    for result in results:
        assert result["gathers"] == [] or case == "ops/shapes"
        assert result["runtime"]["tasks"]["cpu"] == 0 or not {"opencl", "cuda"} & set(options)
