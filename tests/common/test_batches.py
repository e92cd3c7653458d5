# SPDX-License-Identifier: BSD-3-Clause
"""How a batch deals out its members. They wait for each other's files, so a wrong schedule never ends."""

import json
import os
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from processes import ranks_under

BUILD = Path(os.environ.get("CRUX_BUILDDIR", Path(__file__).parent / "../../build")).resolve()
MPIEXEC = shlex.split(os.environ.get("MPIEXEC", ""))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def start(table, *options, ranks=0):
    if ranks and not MPIEXEC:
        pytest.skip("no MPI launcher")
    Path("jobs.csv").write_text(table)
    launcher = [*MPIEXEC, "-n", str(ranks)] if ranks else []
    words = [*launcher, BUILD / "tests/common/batch_probe", "jobs.csv", "--json", "--device", "cpu", *options]
    return subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process, status=0):
    try:
        output, errors = process.communicate(timeout=60)
    finally:
        process.terminate()
    assert process.returncode == status, errors
    return json.loads(output)["members"] if status == 0 else errors


def test_members_are_in_flight_together():
    assert set(finish(start("name,job.until\na,out/b/summary.json\nb,\n"))) == {"a", "b"}


def test_writing_holds_up_no_computing():
    members = finish(start("name,job.write_until\na,out/b/summary.json\nb,\n", "--in-flight", "1"))
    assert members["a"]["files"] == ["result.txt", "summary.json"]


def test_a_free_rank_takes_from_a_busy_one():
    table = "name,job.until\nslow,out/c/summary.json\nb,out/slow/checkpoint.safetensors\nc,\nd,\ne,\n"
    members = finish(start(table, "--in-flight", "1", "--checkpoint-every", "0", ranks=2))
    assert [members[name]["rank"] for name in ("slow", "b", "c", "d", "e")] == [0, 1, 1, 1, 1]


@pytest.mark.skipif(not os.environ.get("CRUX_CHECK_FULL"), reason="only in make check-full")
def test_a_share_is_taken_by_the_ranks_a_power_of_two_before_its_own():
    """Rank 0's first member waits for its second, which is the last to be taken from it."""
    ranks, each = 5, 4
    last = ranks * (each - 1)
    waits = [f"out/m{ranks}/summary.json", *["out/m0/.crux-new"] * (ranks - 1), *[""] * last]
    table = "name,job.until\n" + "".join(f"m{i},{until}\n" for i, until in enumerate(waits))
    members = finish(start(table, "--in-flight", "1", ranks=ranks))
    assert all(isinstance(members[f"m{i}"], dict) for i in range(ranks * each))
    assert {members[f"m{i}"]["rank"] for i in range(ranks, ranks * each, ranks)} <= {4, 3, 1}


def test_failures_are_recorded_from_every_step_and_rank():
    members = finish(start("name,job.fail\na,begin\nb,step\nc,write\nd,\n", ranks=3))
    assert [members[name] for name in "abc"] == ["failed in begin", "failed in step", "failed in write"]
    assert sorted(os.listdir("out")) == ["checkpoint.safetensors", "d", "summary.json"]


def test_a_signal_to_an_idle_rank_stops_the_others():
    table = "name,job.until\nslow,go\nquick,out/slow/.crux-new\n"
    process = start(table, ranks=2)
    while not Path("out/quick/summary.json").exists():
        assert process.poll() is None
        time.sleep(0.01)
    os.kill(max(ranks_under(process.pid, "probe"), default=process.pid), signal.SIGUSR2)
    assert "--resume" in finish(process, 128 + signal.SIGUSR2)

    Path("go").touch()
    quick = Path("out/quick/summary.json").read_text()
    assert finish(start(table, "--resume"))["slow"]["resuming"] is True
    assert Path("out/quick/summary.json").read_text() == quick
