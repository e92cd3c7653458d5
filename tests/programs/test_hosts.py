# SPDX-License-Identifier: BSD-3-Clause
"""The four programs across the three hosts of tools/on-hosts, which share no memory and talk by TCP."""

import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from cluster_support import harm, wait_until
from gp_support import GP, write_curve
from lens_fits import LENS, draws, settings, write_system
from processes import descendants, name_of
from program_support import SOURCE, Program, execute, full_only, needs_mpi, read_summary, sets
from shard_support import SHARD, assert_equal_gradients, normal, read_tensors, write_job
from spike_support import MIXED, SPIKE, assert_same_recordings, recordings, write_model

ON_HOSTS = str(SOURCE / "tools/on-hosts")
HOSTS = ["host1", "host2", "host3"]
NO_RIGHTS = 77
SBIN = os.environ["PATH"] + ":/usr/sbin:/sbin"
pytestmark = needs_mpi


def on_hosts(*words, status=0):
    """The output, and the bytes that each host sent on its link."""
    done = execute([ON_HOSTS, "--traffic", "traffic", *map(str, words)], timeout=120)
    if done.returncode == NO_RIGHTS:
        pytest.skip(done.stderr.strip())
    assert done.returncode == status, done.stderr
    lines = [line.split() for line in Path("traffic").read_text().splitlines()]
    assert [line[0] for line in lines] == HOSTS
    return done.stdout, np.array([int(line[1]) for line in lines])


@pytest.fixture(scope="module")
def idle(tmp_path_factory):
    """crux-info's output, and the traffic of a job that only starts and stops."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("idle"))
        patch.setenv("OCL_ICD_VENDORS", "/nonexistent")
        return on_hosts(Program("crux-info").path, "--device", "cpu")


# ---- A job of each program: it writes its inputs, and gives its words. `long` ones last until a signal comes. ----


class Gp:
    program, spread = GP, ()

    def job(self, long):
        write_curve(rows=400 if long else 250)
        search = () if long else ("--no-optimize",)
        return ["fit", "curve.csv", "--kernel", "rbf + matern32", "--no-plot", *sets("tile=48"), *search]

    def compare(self, found, expected):
        found, expected = read_summary(found), read_summary(expected)
        assert found["log_likelihood"] == pytest.approx(expected["log_likelihood"], abs=1e-6)
        assert found["parameters"] == pytest.approx(expected["parameters"], rel=1e-3)


class Lens:
    program, spread = LENS, ()

    def job(self, long):
        write_system()
        return ["fit", "model.yaml", *(settings(hmc__warmup=200, hmc__draws=300) if long else ())]

    def compare(self, found, expected):
        assert draws(found) == draws(expected)


class Spike:
    program, spread = SPIKE, ()

    def job(self, long):
        return ["run", write_model(MIXED), *sets(f"t_sim={1000 if long else 60}")]

    def compare(self, found, expected):
        assert_same_recordings(found, recordings(expected))


class Shard:
    program, spread = SHARD, ("--mesh", "domain=3")

    def job(self, long):
        first, second = ({"op": "conv", "name": name, "out": 4, "kernel": 3, "padding": 1} for name in "ab")
        model = {"inputs": {"x": {"domain": [2, 3]}}, "layers": [first, {"op": "tanh"}, second]}
        train = {"steps": 300 if long else 8, "optimizer": {"name": "sgd", "lr": 0.05}}
        job = {"model": model, "data": {"x": "x.npy", "target": "u.npy"}, "train": train}
        return ["train", write_job(job, x=normal(2, 3, 20, 90), u=normal(2, 4, 20, 90))]

    def compare(self, found, expected):
        assert_equal_gradients(*(read_tensors(f"{folder}/weights.safetensors") for folder in (found, expected)))


each_program = pytest.mark.parametrize("case", [Gp(), Lens(), Spike(), Shard()], ids=["gp", "lens", "spike", "shard"])


def test_each_rank_has_a_host_of_its_own(idle):
    rows = [line.split()[:2] for line in idle[0].splitlines() if "host" in line]
    assert rows == [["rank", "host"], ["0", "host1"], ["1", "host2"], ["2", "host3"]]


@each_program
def test_the_answer_is_that_of_one_rank_and_the_messages_cross_the_links(case, idle):
    job = [*case.job(long=False), "--device", "cpu"]
    case.program.run(*job, "-o", "alone")
    output, sent = on_hosts(case.program.path, *job, *case.spread, "-o", "out", "--json")
    case.compare("out", "alone")
    runtime = json.loads(output)["runtime"]
    assert runtime["ranks"] == 3
    assert (sent - idle[1]).sum() >= runtime["mpi_bytes"] > 0
    assert np.all(sent > 2 * idle[1])


@full_only
@each_program
@pytest.mark.usefixtures("idle")
@pytest.mark.parametrize(("number", "victim"), [(signal.SIGKILL, -1), (signal.SIGUSR2, None)], ids=["kill", "usr2"])
def test_a_job_that_is_stopped_across_hosts_resumes_on_one(case, number, victim):
    job = [*case.job(long=True), "--device", "cpu"]
    case.program.run(*job, "-o", "alone")
    words = [ON_HOSTS, case.program.path, *job, *case.spread, "-o", "out", "--checkpoint-every", "0.01"]
    saved = Path("out/checkpoint.safetensors")
    status, errors = harm(words, case.program.path.name, number, saved.exists, victim)
    assert status != 0
    assert victim or (status, errors.count("interrupted by SIGUSR2")) == (128 + number, 1), errors
    assert not Path("out/summary.json").exists()
    case.program.run(*job, "-o", "out", "--resume")
    case.compare("out", "alone")


# ---- The script ----


def machine_state():
    """What the script must leave as it is."""
    addresses = subprocess.run(["ip", "-brief", "address"], capture_output=True, check=True, env={"PATH": SBIN}).stdout
    return addresses, os.uname().nodename, Path("/etc/hosts").read_text(), list(Path("/run/netns").glob("*"))


@full_only
@pytest.mark.usefixtures("idle")
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_two_runs_do_not_meet_and_nothing_outlives_them(number):
    before = machine_state()
    stay = (
        'echo mine >/dev/shm/"$(hostname)"; ls /dev/shm | grep ^host >"seen.$$"; mv "seen.$$" "up.$$"; exec sleep 600'
    )
    with subprocess.Popen([ON_HOSTS, "sh", "-c", stay], stdin=subprocess.DEVNULL) as first:
        try:
            wait_until(lambda: len(list(Path().glob("up.*"))) == 3, "the hosts did not come up")
            ranks = [int(path.suffix[1:]) for path in Path().glob("up.*")]
            started = descendants(first.pid) + ranks
            assert sorted(path.read_text().strip() for path in Path().glob("up.*")) == HOSTS
            assert len({os.readlink(f"/proc/{pid}/ns/net") for pid in [*ranks, "self"]}) == 4
            on_hosts("sh", "-c", "exit 5", status=5)
            assert all(name_of(pid) == "sleep" for pid in ranks)
            assert machine_state() == before
        finally:
            first.send_signal(number)
    wait_until(lambda: not any(map(name_of, started)), "a process has outlived the script")
    assert machine_state() == before


def test_without_the_rights_the_script_says_so():
    Path("unshare").write_text("#!/bin/sh\necho 'unshare failed: Operation not permitted' >&2; exit 1\n")
    Path("unshare").chmod(0o755)
    done = execute([ON_HOSTS, "true"], {"PATH": f"{Path.cwd()}:{SBIN}"})
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (NO_RIGHTS, "", 1)
