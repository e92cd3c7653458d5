# SPDX-License-Identifier: BSD-3-Clause
"""A bad job, option or array is refused with status 2 and a message that names the cause, and nothing is written."""

import shlex
from pathlib import Path

import numpy as np
import pytest
from program_support import BUILD, execute, sets
from shard_support import SHARD, normal, refused, run, summary, write_job

JOB = """\
model:
  inputs: {x: {domain: [2, 3]}}
  layers:
    - {op: conv, name: c, out: 3, kernel: 3, padding: 1}
data: {x: x.npy, target: u.npy}
train: {steps: 2}
"""


def spoilt(values, index, value):
    values = values.copy()
    values[index] = value
    return values


@pytest.fixture(autouse=True)
def job():
    x, u, labels = normal(2, 1, 6, 5), normal(2, 3, 6, 5), np.zeros((2, 6, 5), np.int16)
    write_job(JOB, x=x, u=u, three=normal(3, 3, 6, 5), flat=x[0, 0], empty=x[:0])
    np.save("gap.npy", np.asfortranarray(spoilt(x, (1, 0, 4, 2), np.nan)))
    np.save("infinite.npy", spoilt(u, (0, 2, 1, 3), -np.inf))
    np.save("labels.npy", spoilt(labels, (1, 5, 0), 3))
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-4])


# A command line without the job, and what the message says. `plan` starts soonest, and shares the checks.
BAD = [
    ("plan --set wieghts=w", ["wieghts", "'weights'"]),
    ("plan --set train.optimizer.momentum=0.9", ["momentum"]),
    ("plan --set train.optimizer.betas=[0.9,1]", ["betas", "below 1"]),
    ("plan --set train.schedule=cosinus", ["cosinus", "cosine"]),
    ("plan --set train.freeze=c.*", ["nothing to train"]),
    ("plan --set train.subsample=4", ["subsample", "one domain dimension"]),
    ("plan --set loss=msee", ["msee", "'mse'"]),
    ("plan --set output.dtype=complex64", ["complex64"]),
    ("plan --set 'rollout={steps: 2, feed: y}'", ["'y'", "'x'"]),
    ("plan --set 'rollout={steps: 2, feed: x}' --for infer", ["rollout", "[1, 3, 6, 5]", "[1, 1, 6, 5]"]),
    ("plan --set 'diffusion={channels: 1, like: x}'", ["job.yaml:5", "supplies", "'x'"]),
    ("plan --set 'diffusion={channels: 3, like: target}' --set 'data={y: u.npy}'", ["'target', 'sigma' and 'noise'"]),
    ("plan --set data.x=null", ["job.yaml:5", "lacks 'x'"]),
    ("plan --set data.taget=u.npy", ["taget", "'target'"]),
    ("plan --set data.target=null", ["no 'target'"]),
    ("plan --set data.x=absent.npy", ["absent.npy"]),
    ("plan --set data.x=cut.npy", ["cut.npy", "cut off"]),
    ("plan --set data.x=empty.npy", ["empty.npy", "no values"]),
    ("plan --set 'data.x={files: none/*.npy}'", ["no file matches", "none/*.npy"]),
    ("plan --set 'data.x={file: x.npy, random: [2]}'", ["just one of"]),
    ("plan --set 'data={x: flat.npy, target: flat.npy}'", ["flat.npy", "[6, 5]", "unsqueeze"]),
    ("plan --set data.target=three.npy", ["x.npy", "three.npy", "has 2", "has 3"]),
    ("plan --set data.target=x.npy", ["[1, 3, 6, 5]", "[1, 1, 6, 5]", "x.npy"]),
    ("plan --set loss=cross_entropy", ["labels", "[1, 6, 5]", "u.npy"]),
    ("plan --set 'validation={x: x.npy, target: x.npy}'", ["[1, 3, 6, 5]", "[1, 1, 6, 5]"]),
    ("plan --set 'validation={x: u.npy, target: u.npy}'", ["[2, 1, 6, 5] in `data`", "[2, 3, 6, 5] in `validation`"]),
    ("plan --mesh 2x2", ["--mesh", "'2x2'"]),
    ("plan --mesh data=0", ["--mesh", "data=0"]),
    ("plan --mesh domain=1000000", ["--mesh", "1000000 ranks", "65536"]),
    ("plan --mesh domain=2x2x2", ["--mesh", "3 domain axes", "2 domain dimensions"]),
    ("plan --mesh domain=2 --split 3,4", ["--split", "7", "has 6"]),
    ("plan --mesh domain=2 --split 3,2,1", ["--split", "3 lengths", "2 ranks"]),
    ("plan --mesh domain=2 --split 7,-1", ["--split", "7,-1"]),
    ("infer --mesh data=2,domain=3", ["--mesh", "6 ranks", "has 1"]),
    ("train --set train=null", ["train"]),
    ("infer --set 'data={x: {random: [1, 1, 1000000, 1000000]}}'", ["needs about", "TB", "--mesh domain="]),
    ("infer --set data.x=gap.npy", ["gap.npy", "[1, 0, 4, 2]", "NaN"]),
    ("train --set data.target=infinite.npy", ["infinite.npy", "[0, 2, 1, 3]", "-infinity"]),
    ("grad --set data.target=labels.npy --set loss=cross_entropy", ["labels.npy", "[1, 5, 0]", "0 to 2"]),
]


@pytest.mark.parametrize(("command", "says"), BAD, ids=[command for command, _ in BAD])
def test_refusal(command, says):
    refused(*shlex.split(command), "job.yaml", says=says)


def test_what_the_last_rank_reads_stops_all():
    errors = refused("train", "job.yaml", "--set", "data.x=gap.npy", ranks=2, says=["gap.npy", "[1, 0, 4, 2]"])
    assert errors.count("gap.npy") == 1


def write_layers(*layers, x="x.npy", target=None, **job):
    model = {"inputs": {"x": {"domain": [1]}}, "layers": layers, "blocks": job.pop("blocks", {})}
    return write_job({"model": model, "data": {"x": x, "target": target}, **job})


def test_a_short_last_batch_is_tried_before_the_first_step():
    rows = {"random": [5, 3]}
    write_layers({"op": "batch_norm", "name": "n"}, x=rows, target=rows, train={"steps": 3, "batch": 2})
    errors = refused("plan", "job.yaml", says=["more than one value", "last batch, which has 1 of the 5"])
    assert errors.count("batch_norm") == 1
    assert summary("plan", "job.yaml", *sets("train.steps=2"))["layers"][0]["shape"] == [2, 3]
    write_layers({"op": "reshape", "shape": [2, 3]}, x=rows)
    refused("plan", "job.yaml", "--batch", 2, says=["[1, 3]", "last batch"])


def test_labels_for_one_hot_are_refused_by_file_and_index():
    classes = {"op": "one_hot", "classes": 3}
    says = ["labels.npy", "[1, 5, 0]", "0 to 2"]
    refused("infer", write_layers({"op": "embed"}, x="labels.npy", blocks={"embed": {"layers": [classes]}}), says=says)
    loss = {"inputs": ["output", "target"], "layers": [{**classes, "in": "target"}, {"op": "mean"}]}
    write_layers({"op": "relu"}, x="u.npy", target="labels.npy", blocks={"own": loss}, loss="own")
    refused("grad", "job.yaml", says=says)


@pytest.mark.skipif("sanitize" in (BUILD / "config.log").read_text(), reason="sanitizers need more address space")
def test_weights_that_cannot_fit_are_to_be_sharded():
    row = {"random": [1, 4, 8000]}
    write_layers({"op": "linear", "name": "{i}", "out": 8000, "repeat": 40}, x=row, target=row, train={"steps": 1})
    words = SHARD.command(["train", "job.yaml", "--device", "cpu"])
    done = execute(["sh", "-c", 'ulimit -v 8000000; exec "$@"', "sh", *words], env={"STARPU_NCPU": "1"})
    assert done.returncode == 2
    assert "--shard-params, on enough machines" in done.stderr


def test_an_output_that_is_not_finite_is_a_warning():
    (warning,) = summary("infer", write_layers({"op": "log"}))["warnings"]
    assert f"NaN or infinity in {np.sum(np.load('x.npy') < 0)} of" in warning


def test_a_first_loss_that_is_not_finite_is_not_blamed_on_the_rate():
    np.save("u.npy", np.full((2, 3, 6, 5), np.nan))
    errors = run("train", "job.yaml", status=1).stderr
    assert "at step 0 is not finite" in errors
    assert "all NaN" in errors
    assert "optimizer.lr" not in errors
