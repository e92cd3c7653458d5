# SPDX-License-Identifier: BSD-3-Clause
"""The package of the source tree, over the library of the build tree. Each test runs in an empty folder."""

import os
import sys
from pathlib import Path

import pytest

SOURCE = Path(os.environ.get("CRUX_SRCDIR", Path(__file__).parent / "../..")).resolve()
BUILD = Path(os.environ.get("CRUX_BUILDDIR", SOURCE / "build")).resolve()

os.environ["CRUX_LIBRARY"] = str(BUILD / "python" / ".libs" / "libcrux-gp.so")
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(SOURCE / "python"), os.environ.get("PYTHONPATH")]))
sys.path[:0] = [str(SOURCE / "python"), str(SOURCE / "tests" / "programs")]
pytest.register_assert_rewrite("program_support", "gp_support", "python_support")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
