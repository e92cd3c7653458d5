# SPDX-License-Identifier: BSD-3-Clause
"""The installed examples of sharded tensors, which check their own results, and a tensor of more than 2^31 elements."""

import os

import numpy as np
import pytest
from program_support import FULL, SOURCE, Program, full_only
from shard_support import DATA, assert_equal, compute, needs_data, read_tensors, write_job, write_tensors

EXAMPLES = ["dot", "laplacian", "heat"]
SETTINGS = [("cpu", 1), ("cpu", 2), ("cpu", 3), ("opencl", 2), ("cuda", 2)] if FULL else [("cpu", 2)]


def run_example(name, *arguments, ranks):
    done = Program(f"examples/{name}").run(*arguments, ranks=ranks, status=(0, 77))
    if done.returncode == 77:
        pytest.skip(done.stderr.splitlines()[0])
    assert len(done.stdout.splitlines()) == 1
    return done.stdout


@pytest.mark.parametrize(("device", "ranks"), SETTINGS)
@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_checks_its_own_result(name, device, ranks):
    run_example(name, device, ranks=ranks)


@full_only
@needs_data
def test_the_solver_has_the_darcy_unet_inside():
    weights, model = DATA / "darcy/pytorch.safetensors", SOURCE / "examples/shard/models/unet.yaml"
    assert run_example("heat", "cpu", weights, ranks=3) == run_example("heat", "cpu", weights, model, ranks=3)


@pytest.mark.skipif(not os.environ.get("CRUX_CHECK_HUGE"), reason="takes 9 GB of memory; set CRUX_CHECK_HUGE=1")
def test_one_dimension_of_one_shard_passes_2_to_the_31():
    """The file is zeros, which take no disk, but for cells around its ends, 2^31 and the cut between the ranks."""
    stride, cut, length = 1024, 2**31 + 5120, 2**31 + 20480
    places = np.unique(np.add.outer([0, 2**30, 2**31, cut, cut + stride], np.arange(-3, 4)) % length)
    values = 1.0 + np.arange(len(places)) * 37 % 101
    values[places == 2**31 + 2] = 200
    field = np.lib.format.open_memmap("x.npy", "w+", np.uint8, (1, 1, length))
    field[0, 0, places] = values
    field.flush()

    weight = np.array([0.5, -1, 2, 3, 0.25], np.float32)
    patches = np.zeros((length // stride, len(weight)))
    for tap in range(len(weight)):
        starts = (places + 2 - tap) % length
        patches[starts[starts % stride == 0] // stride, tap] = values[starts % stride == 0]
    convolved, mirrored = patches @ weight, np.zeros(len(patches))
    np.maximum.at(mirrored, (length - 1 - places) // stride, values)

    window = {"out": 1, "kernel": 5, "stride": stride, "padding": 2, "padding_mode": "circular", "bias": False}
    layers = [
        {"op": "conv", "name": "conv", **window, "as": "convolved"},
        {"op": "flip", "in": "x", "dim": 2},
        {"op": "max_pool", "kernel": stride, "as": "mirrored"},
        {"op": "mean", "in": "x", "dim": 2, "keepdim": True, "as": "mean"},
        {"op": "argmax", "in": "x", "dim": 2, "keepdim": True, "as": "place"},
        {"op": "concat", "in": ["convolved", "mirrored", "mean"], "dim": 2, "as": "y"},
        {"op": "mul", "in": ["place", 2.0**-31], "as": "place"},
        {"op": "concat", "in": ["y", "place"], "dim": 2},
    ]
    write_tensors("weights.safetensors", {"conv.weight": weight.reshape(1, 1, -1)})
    job = {"model": {"inputs": {"x": {"domain": [2]}}, "layers": layers}, "weights": "weights.safetensors"}
    write_job(job | {"data": {"x": "x.npy", "target": "t.npy"}}, t=np.zeros((1, 1, 2 * len(patches) + 2), np.float32))
    compute("grad", "--mesh", "domain=2", "--split", f"{cut},{length - cut}", timeout=1800)

    output = np.load("out/output.npy").ravel()
    assert_equal(output[:-2], np.concatenate([convolved, mirrored]))
    assert output[-2:] == pytest.approx([values.sum() / length, 1], rel=1e-5)
    gradient = read_tensors("out/grads.safetensors")["conv.weight"].ravel()
    assert_equal(gradient, 2 * convolved @ patches / len(output))
