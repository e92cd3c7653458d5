# SPDX-License-Identifier: BSD-3-Clause
"""Each test of a program runs in an empty folder of its own."""

import pytest

pytest.register_assert_rewrite("gp_support", "lens_support")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
