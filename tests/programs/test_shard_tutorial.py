# SPDX-License-Identifier: BSD-3-Clause
"""The files and commands of doc/shard-tutorial.md, with its Python if CRUX_TORCH_PYTHON names one that has PyTorch."""

import os
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from program_support import SOURCE, execute, full_only, read_summary
from shard_support import normal, run, summary

TUTORIAL = (SOURCE / "doc" / "shard-tutorial.md").read_text()
PYTHON = os.environ.get("CRUX_TORCH_PYTHON")


@pytest.fixture(autouse=True)
def files():
    for name, text in re.findall(r"this as `(\S+)`:\n\n```yaml\n(.*?)```", TUTORIAL, re.S):
        Path(name).write_text(text)
    field = normal(61, 50)
    np.save("field.npy", field)
    np.save("truth.npy", np.where(field > 2, np.nan, abs(field)))


def python(*blocks):
    done = execute([PYTHON, "-c", "\n".join(blocks)])
    assert done.returncode == 0, done.stderr


def test_the_model_has_the_parameters_of_the_module():
    plan = summary("plan", "tune.yaml", "--set", "weights=null")
    assert plan["parameters"] == sum((9 * i + 3) * o for i, o in [(1, 16), (16, 32), (48, 16)]) + 17


@full_only
@pytest.mark.skipif(not PYTHON, reason="CRUX_TORCH_PYTHON is not set")
def test_the_tutorial_leads_to_the_answer_of_pytorch_and_back():
    save, *checks = re.findall(r"```python\n(.*?)```", TUTORIAL, re.S)
    python("import torch; torch.manual_seed(0)", save)
    for ranks, words in re.findall(r"^    (?:mpirun -np (\d) )?crux-shard (?!demo)(.*)", TUTORIAL, re.M):
        run(*shlex.split(words), ranks=int(ranks or 0))
    python("import torch; torch.manual_seed(0)", save, *checks)
    assert np.load("large/output.npy").shape == (1, 1, 61, 50)
    losses = read_summary("tuned")["losses"]
    assert len(losses) == 40
    assert losses[-1] < 0.5 * losses[0]
