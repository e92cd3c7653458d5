# SPDX-License-Identifier: BSD-3-Clause
"""Acceptance case 1: the reference cases equal PyTorch on any mesh, with any option and on any device."""

import re

import numpy as np
import pytest
from program_support import FULL
from shard_support import DATA, check_case, needs_data

pytestmark = needs_data

CASES = sorted(str(job.parent.relative_to(DATA)) for job in DATA.glob("*s/*/job.yaml"))

# `make check` takes the gradients of each case once: on two ranks, unless it has other options here.
SAMPLED = {
    "nets/dit": "--mesh domain=2x2",
    "nets/resnet": "--mesh data=2 --shard-params",
    "nets/transolver": "--mesh domain=2 --tile 30",
    "nets/unet2d": "--mesh data=2,domain=2",
    "nets/unet3d": "--tile 7 --recompute",
    "nets/vit-hf": "",
    "nets/vit2d": "--mesh domain=2 --recompute",
    "nets/vit3d": "--mesh domain=3 --shard-params",
    "ops/attention": "--mesh domain=2 --device opencl",
    "ops/attention-causal": "--mesh domain=3",
    "ops/attention-sharp": "--tile 3",
    "ops/conv1d-wide": "--mesh domain=4",
    "ops/conv2d-circular": "--mesh domain=3 --split 2,0,5",
    "ops/conv2d-empty": "--mesh domain=4",
    "ops/conv2d-stride": "--device opencl",
    "ops/conv3d": "--mesh domain=2x2x2",
    "ops/knn": "--mesh domain=3",
    "ops/max-pool": "--mesh domain=2 --tile 3",
    "ops/neighborhood2d": "--mesh domain=3",
    "ops/norms": "--mesh data=2",
    "ops/select": "--mesh domain=3",
}
SAMPLE = [
    *((case, "grad", SAMPLED.get(case, "--mesh domain=2")) for case in CASES),
    ("nets/unet2d", "train", ""),
    ("nets/dit", "infer", ""),
    ("ops/rollout", "infer", "--tile 3"),
    ("ops/reductions", "infer", ""),
]


def domain_of(case):
    """The lengths of the first input along its domain dimensions."""
    job = (DATA / case / "job.yaml").read_text()
    given = re.search(r"domain: \[(.*?)\]", job)
    dimensions = [int(d) for d in given[1].split(",")] if given else [1] if "transolver" in case else [2, 3]
    shape = np.load(DATA / case / re.search(r"data: {\w+: (.*?),", job)[1]).shape
    return [shape[d] for d in dimensions]


def settings_of(case):
    lengths = domain_of(case)
    yield from (f"--mesh domain={ranks}" for ranks in (1, 2, 3, 4))
    yield from ["--mesh domain=2x2", "--mesh domain=2x2x2"][: len(lengths) - 1]
    yield "--mesh data=2,domain=2"
    yield "--mesh domain=2 --tile 3"
    yield f"--mesh domain=3 --split {lengths[0] // 4},0,{lengths[0] - lengths[0] // 4}"
    yield "--mesh domain=3 --shard-params"
    yield "--mesh domain=2 --recompute"
    yield from (f"--device {device}" for device in ("opencl", "cuda"))


@pytest.mark.parametrize(("case", "verb", "options"), SAMPLE)
def test_sample(case, verb, options):
    check_case(case, *options.split(), verbs=[verb])


if FULL:

    @pytest.mark.parametrize(("case", "options"), [(case, options) for case in CASES for options in settings_of(case)])
    def test_every_case(case, options):
        assert len(CASES) == 41
        check_case(case, *options.split())
