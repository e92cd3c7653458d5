# SPDX-License-Identifier: BSD-3-Clause
"""tools/check-layers, on a small tree with one line planted in it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECK = Path(os.environ["CRUX_SRCDIR"]) / "tools/check-layers"
FOLDERS = ["include/crux", "base", "formats", "runtime", "codelets/gp", "graphs", "tests", "examples"]
FOLDERS += ["apps/gp", "apps/gp/exact", "apps/gp/cli", "apps/lens", "apps/lens/cli", "apps/common", "apps/info"]


def check(root, planted_in, line):
    for folder in FOLDERS:
        (root / folder).mkdir(parents=True)
        (root / folder / "a.h").touch()
    (root / planted_in / "b.c").write_text(f"/* Two\n * lines. */\n{line}\n")
    return subprocess.run([sys.executable, CHECK, root], capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("folder", "line"),
    [
        ("include/crux", '#include "base/a.h"'),
        ("formats", "#include <runtime/a.h>"),
        ("runtime", '#  include "../graphs/a.h"'),
        ("graphs", '#include "apps/gp/a.h"'),
        ("apps/lens", '#include "apps/gp/exact/a.h"'),
        ("apps/gp", '#include "apps/common/a.h"'),
        ("apps/gp/cli", '#include "apps/gp/a.h"'),
        ("apps/gp/cli", '#include "apps/lens/cli/a.h"'),
        ("apps/info", '#include "runtime/a.h"'),
        ("codelets/gp", "#include <starpu.h>"),
        ("graphs", "starpu_task_wait_for_all();"),
        ("apps/common", 'puts("//"); MPI_Barrier (comm);'),
    ],
)
def test_a_violation_is_caught(tmp_path, folder, line):
    result = check(tmp_path, folder, line)
    assert result.returncode == 1
    assert result.stdout.startswith(f"{folder}/b.c:3: ")


@pytest.mark.parametrize(
    ("folder", "line"),
    [
        ("runtime", '#include <mpi.h>\n#include "formats/a.h"\nMPI_Barrier(comm);'),
        ("apps/gp/exact", '#include "apps/gp/a.h"\n#include "graphs/a.h"'),
        ("apps/gp/cli", '#include <crux/a.h>\n#include "a.h"\n#include "apps/common/a.h"'),
        ("apps/info", 'printf("MPI_Init() %s", info.starpu_version); /* starpu_init() */'),
        ("tests", '#include "runtime/a.h"\nstarpu_init(0);'),
    ],
)
def test_what_is_allowed_passes(tmp_path, folder, line):
    result = check(tmp_path, folder, line)
    assert result.returncode == 0, result.stdout
