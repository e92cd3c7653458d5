# SPDX-License-Identifier: BSD-3-Clause
"""What the tests of all programs share: running one, alone or under MPI, and reading what it wrote."""

import csv
import json
import os
import re
import shlex
import stat
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from processes import execute, ranks_under, unwrapped

SOURCE = Path(os.environ.get("CRUX_SRCDIR", Path(__file__).parent / "../..")).resolve()
BUILD = Path(os.environ.get("CRUX_BUILDDIR", SOURCE / "build"))
MPIEXEC = shlex.split(os.environ.get("MPIEXEC", ""))
FULL = bool(os.environ.get("CRUX_CHECK_FULL"))
PICTURES = "#define CRUX_HAVE_CAIRO 1" in (BUILD / "config.h").read_text()

needs_mpi = pytest.mark.skipif(not MPIEXEC, reason="no MPI launcher")
needs_pictures = pytest.mark.skipif(not PICTURES, reason="built without Cairo")
full_only = pytest.mark.skipif(not FULL, reason="only in make check-full")


# ---- Running ----


def skip_if_device_is_absent(done, expected):
    """Only that: a device that is there and refuses a job is a failure."""
    absent = re.search(r"(?:there is|build of Crux has) no (OpenCL|CUDA)", done.stderr)
    if absent and done.returncode == 2 and expected != 2:
        pytest.skip(f"no {absent[1]} device")


def sets(*assignments):
    return [word for assignment in assignments for word in ("--set", assignment)]


def visible_state():
    """Changes when anything in the current folder is written, but for the hidden files that a killed run leaves."""
    found = {path: path.lstat() for path in Path().rglob("*") if not any(p.startswith(".") for p in path.parts)}
    return {path: stat.S_ISREG(s.st_mode) and (s.st_ino, s.st_size, s.st_mtime_ns) for path, s in found.items()}


class Program:
    """With `ranks`, each of these runs under the MPI launcher."""

    def __init__(self, name):
        self.path = unwrapped(BUILD / name)

    def command(self, arguments, ranks=0):
        if ranks and not MPIEXEC:
            pytest.skip("no MPI launcher")
        return [*([*MPIEXEC, "-n", str(ranks)] if ranks else []), str(self.path), *map(str, arguments)]

    def run(self, *arguments, status=0, ranks=0, **how):
        """`status` may list several."""
        done = execute(self.command(arguments, ranks), **how)
        skip_if_device_is_absent(done, status)
        assert done.returncode in np.atleast_1d(status), done.stderr
        return done

    def summary(self, *arguments, **how):
        return json.loads(self.run(*arguments, "--json", **how).stdout)

    def refused(self, *arguments, says, **how):
        """Checks for status 2, a message that holds each text of `says`, and no change to the current folder."""
        paths, state = set(Path().rglob("*")), visible_state()
        done = self.run(*arguments, status=2, **how)
        assert done.stdout == ""
        for text in says:
            assert text in done.stderr
        assert set(Path().rglob("*")) <= paths
        assert visible_state() == state
        return done.stderr

    def interrupt(self, arguments, number, when, ranks=0):
        """Sends the signal, under MPI to one rank, once `when()` holds. Returns the status and the messages."""
        words = self.command(arguments, ranks)
        with subprocess.Popen(words, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
            try:
                while not when():
                    assert process.poll() is None, process.stderr.read()
                    time.sleep(0.002)
                os.kill(max(ranks_under(process.pid, self.path.name), default=process.pid), number)
                errors = process.communicate(timeout=120)[1]
            finally:
                process.kill()
        return process.returncode, errors


# ---- Files ----


def listing(folder):
    return {path.name for path in Path(folder).iterdir()}


def read_summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def write_table(path, **columns):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*(np.asarray(c).tolist() for c in columns.values()), strict=True)])


def read_cells(path):
    with open(path, newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert len(set(header)) == len(header)
    assert all(len(row) == len(header) for row in rows)
    return {name: [row[k] for row in rows] for k, name in enumerate(header)}


def read_numbers(path, *names):
    cells = read_cells(path)
    return {name: np.array([float(cell or "nan") for cell in cells[name]]) for name in names or cells}


def assert_picture(path):
    data = Path(path).read_bytes()
    assert data.startswith(b"\x89PNG\r\n\x1a\n")
    assert data.endswith(b"IEND\xaeB`\x82")
    assert len(data) > 10_000  # Empty axes take less.
