# SPDX-License-Identifier: BSD-3-Clause
"""Acceptance cases 2 and 4 to 7: resuming, Darcy flow, large fields with exact answers, small devices, and the plan."""

import shutil

import numpy as np
import pytest
from program_support import full_only, sets
from shard_support import (
    DATA,
    assert_equal,
    assert_equal_gradients,
    compute,
    expected_gradients,
    needs_data,
    normal,
    read_tensors,
    summary,
    write_job,
)

pytestmark = needs_data
MB = 1e6


def peak(result):
    return max(result["runtime"]["peak_rss_bytes"])


@full_only
def test_training_resumes_on_another_mesh():
    job, expected = DATA / "nets/unet2d/job.yaml", read_tensors(DATA / "nets/unet2d/expect.safetensors")
    assert compute("train", "--mesh", "domain=3", "--stop-after", 3, job=job)["steps"] == 3
    resumed = compute("train", "--mesh", "data=2", "--shard-params", "--resume", job=job)
    assert_equal(resumed["losses"], expected["losses"], 1e-3)
    assert_equal(resumed["grad_norms"], expected["grad_norms"], 1e-3)


def test_darcy_inference():
    assert_equal(compute("infer", "--batch", 24, job=DATA / "darcy/infer.yaml")["loss"], 0.0659815)
    assert_equal(np.load("out/output.npy"), np.load(DATA / "darcy/pytorch_u.npy"))


@full_only
def test_darcy_training():
    job = DATA / "darcy/train.yaml"
    assert any(compute("train", "--seed", seed, job=job, timeout=3000)["validation_loss"] < 0.10 for seed in range(3))


# ---- A periodic field ----

WIDTH, LAYERS, PERIOD, REPEATS = 32, 10, (16, 24), (64, 48)
PERIODIC = f"""
model:
  inputs: {{x: {{domain: [2, 3]}}}}
  blocks:
    stage:
      layers:
        - {{op: conv, name: conv, out: {WIDTH}, kernel: 3, padding: 1, padding_mode: circular}}
        - {{op: group_norm, name: norm, groups: 4}}
        - {{op: gelu}}
  layers:
    - {{op: stage, name: "body.{{i}}", repeat: 3}}
    - {{op: conv, name: head, out: 1, kernel: 1}}
data: {{x: x.npy, target: u.npy}}
"""
LARGE = sets("data.x=large_x.npy", "data.target=large_u.npy")


def write_periodic(repeats):
    x, u = normal(1, 2, *PERIOD), normal(1, 1, *PERIOD)
    write_job(PERIODIC, x=x, u=u, large_x=np.tile(x, repeats), large_u=np.tile(u, repeats))


def assert_repeats(small, large, repeats):
    assert_equal(large["loss"], small["loss"])
    assert_equal(np.load("out/output.npy"), np.tile(np.load("small/output.npy"), repeats))
    found, expected = read_tensors("out/grads.safetensors"), read_tensors("small/grads.safetensors")
    expected["input.x"] = np.tile(expected["input.x"], repeats) / np.prod(repeats)
    assert_equal(found["input.x"], expected["input.x"], 1e-3)
    assert_equal_gradients(found, expected, 1e-3)


@full_only
def test_a_large_field_has_the_answer_of_its_period_and_divides_its_memory():
    write_periodic(REPEATS)
    activation = 4 * WIDTH * np.prod(PERIOD) * np.prod(REPEATS)
    gained = {}
    for ranks in (1, 4):
        mesh = ["--mesh", f"domain={ranks}"]
        small, large = compute("grad", *mesh, folder="small"), compute("grad", *mesh, *LARGE)
        assert_repeats(small, large, REPEATS)
        gained[ranks] = peak(large) - peak(small)
        plan = summary("plan", "job.yaml", "--for", "grad", *mesh, *LARGE)
        assert abs(max(plan["peak_bytes"]) - gained[ranks]) <= 0.25 * gained[ranks] + 30 * MB
        assert large["runtime"]["mpi_bytes"] < activation / 4
        assert plan["mpi_bytes"] == pytest.approx(large["runtime"]["mpi_bytes"], rel=0.1)
    assert gained[4] <= 0.4 * gained[1]
    assert gained[1] <= 2 * activation * LAYERS


@full_only
@pytest.mark.parametrize("ranks", [1, 4])
def test_the_memory_of_attention_is_linear_in_the_tokens(ranks):
    case, times, mesh = DATA / "ops/attention", 541, ["--mesh", f"domain={ranks}"]
    expected = read_tensors(case / "expect.safetensors")
    for name in ("job.yaml", "weights.safetensors"):
        shutil.copyfile(case / name, name)
    for name in ("x.npy", "target.npy"):
        np.save(name, np.repeat(np.load(case / name), times, axis=1))
    small, large = compute("grad", *mesh, job=case / "job.yaml"), compute("grad", *mesh, timeout=3000)
    assert_equal(np.load("out/output.npy"), np.repeat(expected["output"], times, axis=1))
    gradients = expected_gradients(expected)
    gradients["input.x"] = np.repeat(gradients["input.x"], times, axis=1) / times
    assert_equal_gradients(read_tensors("out/grads.safetensors"), gradients, 1e-3)
    assert peak(large) - peak(small) < 100 * MB


@full_only
def test_a_field_streams_through_a_small_device():
    repeats = (24, 16)
    write_periodic(repeats)
    megabytes = max(summary("plan", "job.yaml", "--for", "grad", *LARGE)["peak_bytes"]) // 4 // 2**20
    small = compute("grad", folder="small")
    large = compute("grad", *LARGE, "--device", "opencl", env={"STARPU_LIMIT_OPENCL_MEM": str(megabytes)}, timeout=3000)
    assert large["runtime"]["tasks"]["cpu"] == 0
    assert_repeats(small, large, repeats)


def test_the_plan_of_stormscope():
    job = DATA / "bench/stormscope-plan.yaml"
    whole, halved = (summary("plan", job, "--mesh", mesh) for mesh in ("data=16", "data=16,domain=2"))
    assert len(halved["peak_bytes"]) == 32
    assert max(halved["peak_bytes"]) <= 0.6 * max(whole["peak_bytes"])
