# SPDX-License-Identifier: BSD-3-Clause
"""The installed models and jobs of crux-shard, and the networks of other libraries that they stand for."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from program_support import FULL, SOURCE, Program, execute, full_only, sets

shard = Program("crux-shard")
EXAMPLES = SOURCE / "examples/shard"
DATA = SOURCE.parent / "shared/data/shard"
TRAINED = "trained/weights.safetensors"


def assert_equal(got, expected, tolerance=1e-4):
    assert got.shape == expected.shape
    assert np.abs(got - expected).max() <= tolerance * np.abs(expected).max()


@pytest.mark.parametrize("job", ["vit2d", "vit3d", "transolver", "dit"])
def test_the_applications_train_and_infer(job):
    path, ranks = EXAMPLES / f"{job}.yaml", 2 if FULL else 0
    losses = shard.summary("train", path, "-o", "trained", ranks=ranks)["losses"]
    quarter = len(losses) // 4
    assert np.mean(losses[-quarter:]) < 0.8 * np.mean(losses[:quarter])
    summary = shard.summary("infer", path, *sets(f"weights={TRAINED}"), "-o", "predicted", ranks=ranks)
    assert np.isfinite(np.load("predicted/output.npy")).all()
    assert summary["gathers"] == []
    if job != "dit":
        assert summary["loss"] < losses[0]


@pytest.mark.parametrize(
    ("model", "shape", "parameters"),
    [
        ("resnet18", [1, 3, 224, 224], 11_689_512),
        ("vit-hf", [1, 3, 224, 224], 86_567_656),
    ],
)
def test_the_models_have_the_sizes_of_their_classes(model, shape, parameters):
    job = {"model": str(EXAMPLES / f"models/{model}.yaml"), "data": {"x": {"random": shape}}}
    Path("job.yaml").write_text(json.dumps(job))
    assert shard.summary("plan", "job.yaml")["parameters"] == parameters


def stored_loss(case):
    with open(DATA / "nets" / case / "expect.safetensors", "rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))["loss"]
        return np.frombuffer(file.read()[slice(*header["data_offsets"])], f"<f{int(header['dtype'][1:]) // 8}")[0]


@pytest.mark.skipif(not DATA.exists(), reason="no reference data")
@pytest.mark.parametrize(
    ("case", "model"),
    [("unet2d", "unet"), ("resnet", "resnet18"), ("vit3d", "vit"), *((m, m) for m in ("vit-hf", "transolver", "dit"))],
)
def test_the_models_give_the_losses_of_pytorch(case, model):
    change = sets(f"model={EXAMPLES}/models/{model}.yaml")
    summary = shard.summary("grad", DATA / "nets" / case / "job.yaml", *change, "-o", "out")
    assert summary["loss"] == pytest.approx(stored_loss(case), rel=1e-4)


# ---- Against the classes themselves. Each network has a folder, as shard_peers.py describes. ----


def prepare(name, inputs, **args):
    Path(name, "inputs").mkdir(parents=True)
    for stem, values in inputs.items():
        np.save(f"{name}/inputs/{stem}.npy", values)
    job = {"model": str(EXAMPLES / f"models/{name}.yaml"), "args": args, "weights": "weights.safetensors"}
    Path(name, "job.yaml").write_text(json.dumps(job))


def ask_peers(*names):
    python = os.environ.get("CRUX_TORCH_PYTHON", sys.executable)
    done = execute([python, str(Path(__file__).parent / "shard_peers.py"), *names], timeout=900)
    if done.returncode == 77:
        pytest.skip(f"{done.stderr.splitlines()[-1]}; CRUX_TORCH_PYTHON names the Python to use")
    assert done.returncode == 0, done.stderr


def compare(name, ranks, weights="weights.safetensors", tolerance=1e-4):
    for path in Path(name, "inputs").iterdir():
        change = sets(f"data.x={path}", f"weights={name}/{weights}")
        shard.run("infer", f"{name}/job.yaml", *change, "-o", "out", "--force", ranks=ranks)
        assert_equal(np.load("out/output.npy"), np.load(f"{name}/expected/{path.name}"), tolerance)


def fine_tune(name, stem):
    """Two steps, which must change the output."""
    before = np.load(f"{name}/expected/{stem}.npy")
    np.save("target.npy", np.zeros_like(before))
    change = sets(f"data.x={name}/inputs/{stem}.npy", "data.target=target.npy", "train.steps=2")
    shard.run("train", f"{name}/job.yaml", *change, "-o", f"{name}/trained", ranks=2)
    return before


def assert_loads_back(name, stem, before):
    assert np.abs(np.load(f"{name}/expected/{stem}.npy") - before).max() > 1e-2 * np.abs(before).max()
    compare(name, 0, TRAINED, 1e-3)


def photographs():
    if DATA.exists():
        return {stem: np.load(DATA / f"pretrained/{stem}.npy") for stem in ("cat", "cat224")}
    picture = np.random.default_rng(0).integers(0, 256, (1, 3, 300, 451), dtype=np.uint8)
    return {"cat": picture, "cat224": picture[:, :, :224, :224]}


@full_only
@pytest.mark.parametrize("name", ["resnet18", "vit-hf"])
def test_published_weights(name):
    prepare(name, photographs())
    ask_peers(name)
    for ranks in (0, 2, 3, 4):
        compare(name, ranks)
    if name == "resnet18":
        before = fine_tune(name, "cat224")
        ask_peers(name)
        assert_loads_back(name, "cat224", before)


@full_only
def test_monai_and_nnunet():
    def field(*sides):
        return {"x": np.random.default_rng(1).normal(size=(1, 2, *sides)).astype(np.float32)}

    widths = {"c1": 4, "c2": 6, "c3": 8, "c4": 10, "c5": 12}
    thick = {"kernel1": [1, 3, 3], "padding1": [0, 1, 1], **{f"stride{s}": [1, 2, 2] for s in (2, 5, 6)}}
    prepare("monai-unet", field(32, 48, 32), **widths, out=3)
    prepare("monai-resunet", field(80, 48), **widths, out=3, norm="batch_norm", domain=[2, 3])
    prepare("nnunet", field(12, 64, 64), **widths, c6=12, classes=3, **thick)
    names = ["monai-unet", "monai-resunet", "nnunet"]
    ask_peers(*names)
    for name in names:
        compare(name, 3)
    before = [fine_tune(name, "x") for name in names]
    ask_peers(*names)
    for name, values in zip(names, before, strict=True):
        assert_loads_back(name, "x", values)
