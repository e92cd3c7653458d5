# SPDX-License-Identifier: BSD-3-Clause
"""Starting the programs of a build, which the tests do thousands of times, without what only costs time;
and finding their processes."""

import contextlib
import functools
import glob
import os
import re
import subprocess
from pathlib import Path


@functools.cache
def unwrapped(program):
    """The binary behind Libtool's script, where that only sets the loader's path. The path is set here instead."""
    binary = program.parent / ".libs" / program.name
    script = program.read_text(errors="replace") if binary.exists() else ""
    folders = re.search(r'LD_LIBRARY_PATH="(.+):\$LD_LIBRARY_PATH"', script)
    if not folders or 'relink_command=""' not in script or os.environ.get("CRUX_CHECK_FULL"):
        return program
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, [folders[1], os.environ.get("LD_LIBRARY_PATH")]))
    return binary


def may_use_opencl(words, environment):
    asked = any("opencl" in str(word) or "crux-info" in str(word) for word in words)
    return asked or environment.get("CRUX_TEST_DEVICE") == "opencl" or any("OPENCL" in name for name in environment)


def execute(words, env=None, timeout=300):
    """Runs a command line in the current folder. A variable whose value in `env` is None is unset."""
    merged = {name: value for name, value in {**os.environ, **(env or {})}.items() if value is not None}
    hides_pocl = "CRUX_TEST_ONLY_POCL" in merged and not may_use_opencl(words, merged)
    if hides_pocl:
        merged["OCL_ICD_VENDORS"] = "/nonexistent"
    done = subprocess.run(
        words, env=merged, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout, check=False
    )
    assert not (hides_pocl and "there is no OpenCL" in done.stderr), "PoCL was hidden; see may_use_opencl()"
    return done


def descendants(pid):
    found = []
    for thread in glob.glob(f"/proc/{pid}/task/*"):  # Unlike Path's, it bears a process that ends meanwhile.
        with contextlib.suppress(OSError):
            found += map(int, Path(thread, "children").read_text().split())
    return found + [later for child in found for later in descendants(child)]


def name_of(pid):
    """Empty once the process has ended."""
    with contextlib.suppress(OSError):
        name, state = Path(f"/proc/{pid}/stat").read_text().split("(", 1)[1].rsplit(") ", 1)
        return "" if state[0] in "ZX" else name
    return ""


def ranks_under(launcher, name):
    """The processes of a program, in the order of their start. Some launchers put a daemon between."""
    return sorted(pid for pid in descendants(launcher) if name in name_of(pid))
