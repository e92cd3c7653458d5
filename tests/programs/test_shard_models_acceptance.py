# SPDX-License-Identifier: BSD-3-Clause
"""The installed models and jobs of crux-shard, and the networks of other libraries that they stand for."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
from program_support import FULL, SOURCE, execute, full_only, sets
from shard_support import DATA, assert_equal, needs_data, read_tensors, run, summary

EXAMPLES = SOURCE / "examples/shard"
TRAINED = "trained/weights.safetensors"


# ---- The applications, judged on samples that they have not seen ----


def unseen(job, name):
    return np.load(EXAMPLES / f"data/{job}/valid_{name}.npy").astype(float)


def train_and_predict(job, inputs, ranks=2):
    path = EXAMPLES / f"{job}.yaml"
    trained = summary("train", path, "-o", "trained", ranks=ranks)
    tenth = trained["steps"] // 10
    assert np.mean(trained["losses"][-tenth:]) < 0.5 * np.mean(trained["losses"][:tenth])
    data = [f"data.{name}={EXAMPLES}/data/{job}/valid_{name}.npy" for name in (*inputs, "target")]
    predicted = summary("infer", path, *sets(f"weights={TRAINED}", *data), "-o", "predicted", ranks=ranks)
    assert trained["gathers"] == predicted["gathers"] == []
    if job != "dit":
        assert predicted["loss"] == pytest.approx(trained["validation_loss"], rel=1e-4)
    return np.load("predicted/output.npy")


@pytest.mark.parametrize("job", [pytest.param("vit2d", marks=full_only), "vit3d"])
def test_the_vision_transformers_learn_to_classify(job):
    scores = train_and_predict(job, ["x"], ranks=2 if FULL else 0)
    assert np.mean(scores.argmax(1) == unseen(job, "target")) > 0.9


@full_only
def test_transolver_learns_the_flow_round_a_body():
    found, truth = train_and_predict("transolver", ["points", "normals", "fx"]), unseen("transolver", "target")
    assert np.mean((found - truth) ** 2) < 0.1 * np.mean(truth.var((0, 1)))


@full_only
def test_the_diffusion_transformer_learns_to_forecast():
    """Two true futures of one state have a correlation of 0.9, and the state and its future one of 0.47."""
    found, truth = train_and_predict("dit", ["state"]), unseen("dit", "target")
    assert np.corrcoef(found.ravel(), truth.ravel())[0, 1] > 0.75
    assert found.std() == pytest.approx(truth.std(), rel=0.15)


@pytest.mark.parametrize("job", ["vit2d", "transolver", "dit"])
def test_the_jobs_fit_their_data(job):
    plan = summary("plan", EXAMPLES / f"{job}.yaml", "--mesh", "domain=2")
    assert (plan["for"], plan["gathers"]) == ("train", [])


@full_only
def test_the_installed_data_are_those_of_their_script():
    assert execute([sys.executable, str(EXAMPLES / "make_data.py"), "data"]).returncode == 0
    made = sorted(Path().glob("data/*/*"))
    assert made == sorted(path.relative_to(EXAMPLES) for path in EXAMPLES.glob("data/*/*"))
    for path in made:
        assert_equal(np.load(path).astype(float), np.load(EXAMPLES / path), 1e-3)


# ---- The models ----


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
    assert summary("plan", "job.yaml")["parameters"] == parameters


@needs_data
@pytest.mark.parametrize(
    ("case", "model"),
    [("unet2d", "unet"), ("resnet", "resnet18"), ("vit3d", "vit"), *((m, m) for m in ("vit-hf", "transolver", "dit"))],
)
def test_the_models_give_the_losses_of_pytorch(case, model):
    change = sets(f"model={EXAMPLES}/models/{model}.yaml")
    result = summary("grad", DATA / "nets" / case / "job.yaml", *change, "-o", "out")
    assert_equal([result["loss"]], read_tensors(DATA / "nets" / case / "expect.safetensors")["loss"])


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
        run("infer", f"{name}/job.yaml", *change, "-o", "out", "--force", ranks=ranks)
        assert_equal(np.load("out/output.npy"), np.load(f"{name}/expected/{path.name}"), tolerance)


def fine_tune(name, stem):
    """Two steps, which must change the output."""
    before = np.load(f"{name}/expected/{stem}.npy")
    np.save("target.npy", np.zeros_like(before))
    change = sets(f"data.x={name}/inputs/{stem}.npy", "data.target=target.npy", "train.steps=2")
    run("train", f"{name}/job.yaml", *change, "-o", f"{name}/trained", ranks=2)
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
