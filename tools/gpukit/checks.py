# SPDX-License-Identifier: BSD-3-Clause
"""A check is one command under a time limit, and a judge of what it printed. Only a judge can pass it."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

PASSED, FAILED, SKIPPED, NOT_RUN = "passed", "FAILED", "skipped", "not run"
UNAVAILABLE = 77
POLL_SECONDS = 0.02
TAP = re.compile(r"^(not )?ok \d+(?: - )?(.*)$", re.MULTILINE)

Verdict = tuple[str, str]
Judge = Callable[[int, str], Verdict]


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2]


def by_status(status: int, output: str) -> Verdict:
    if status == UNAVAILABLE:
        return SKIPPED, output.strip().partition("\n")[0]
    return (FAILED, f"status {status}") if status else (PASSED, "")


def by_tap(status: int, output: str) -> Verdict:
    """A run that ends before its plan does has failed, and one that skips every case has not passed."""
    cases = TAP.findall(output)
    skips = [text for _, text in cases if "# SKIP" in text]
    failures = [text for failed, text in cases if failed and "# SKIP" not in text]
    passes = len(cases) - len(skips) - len(failures)
    planned = sum(map(int, re.findall(r"^1\.\.(\d+)", output, re.MULTILINE)))
    counts = f"{passes} passed, {len(failures)} failed, {len(skips)} skipped"
    if failures:
        return FAILED, f"{counts}: {'; '.join(failures[:8])}"
    if status or not cases or planned != len(cases):
        return FAILED, f"status {status} after {counts}"
    reasons = list(dict.fromkeys(text.partition("# SKIP")[2].strip() for text in skips))
    return PASSED if passes else SKIPPED, counts + (f" ({'; '.join(reasons[:3])})" if skips else "")


def by_sanitizer(status: int, output: str) -> Verdict:
    if refusal := re.search(
        r"^=+ (?:Error: )?(.*(?:Device not supported|Failed to initialize).*)", output, re.MULTILINE
    ):
        return SKIPPED, f"compute-sanitizer cannot work here: {refusal[1]}"
    summary = re.search(r"^=+ (\w+ SUMMARY: (\d+).*)", output, re.MULTILINE)
    if not summary:
        return FAILED, f"status {status}, and compute-sanitizer gave no summary"
    outcome, counts = by_tap(status, output)
    return FAILED if int(summary[2]) else outcome, f"{summary[1]}; {counts}"


def by_summary(device: str, ranks: int, computes: bool) -> Judge:
    """A program's JSON summary must show the ranks, and that the device did the work."""

    def judge(status: int, output: str) -> Verdict:
        start = re.search(r"^\{", output, re.MULTILINE)
        if status or not start:
            return FAILED, f"status {status}: {last_line(output)}"
        try:
            runtime = json.JSONDecoder().raw_decode(output, start.start())[0]["runtime"]
        except (ValueError, KeyError):
            return FAILED, "it printed no summary"
        counts = runtime["tasks" if computes else "workers"]
        said = ", ".join(f"{count} on {kind}" for kind, count in counts.items() if count) or "none"
        right = runtime["ranks"] == ranks and 0 < counts[device] == sum(counts.values())
        return PASSED if right else FAILED, f"ranks: {runtime['ranks']}; {'tasks' if computes else 'workers'}: {said}"

    return judge


def by_benchmark(status: int, output: str) -> Verdict:
    reason = re.search(r"skipped: (.*)", output)
    return (SKIPPED, reason[1]) if reason and status == 0 else by_status(status, output)


@dataclass(frozen=True)
class Check:
    name: str
    command: Sequence[str | Path]
    judge: Judge = by_status
    variables: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None  # By default a new, empty one.
    timed: bool = False  # It has the machine to itself, and its output goes into the report even if it passes.


@dataclass(frozen=True)
class Result:
    name: str
    outcome: str
    detail: str
    seconds: float = 0
    output: str = ""


def stop(process: subprocess.Popen[bytes]) -> None:
    """First gently, since mpirun must end its ranks."""
    for number, patience in ((signal.SIGTERM, 4), (signal.SIGKILL, 2)):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(patience)


def execute(check: Check, environment: dict[str, str], limit: float, ending: Event) -> tuple[int | None, str]:
    """The status, or None if the time ran out or the run is ending, and all that was printed."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch, tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            check.command,
            cwd=check.folder or scratch,
            env=environment | check.variables,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
        end = time.monotonic() + limit
        while (status := process.poll()) is None and time.monotonic() < end and not ending.wait(POLL_SECONDS):
            pass
        if status is None:
            stop(process)
        log.seek(0)
        return status, log.read().decode(errors="replace")


def perform(check: Check, environment: dict[str, str], limit: float, ending: Event) -> Result:
    start = time.monotonic()
    try:
        status, output = execute(check, environment, limit, ending)
    except OSError as error:
        return Result(check.name, FAILED, f"cannot start: {error}")
    outcome, detail = (FAILED, f"stopped after {limit:.0f} s") if status is None else check.judge(status, output)
    if outcome == FAILED:
        settings = [f"{name}={value}" for name, value in check.variables.items()]
        output = f"$ ./run -- {shlex.join(['env', *settings, *map(str, check.command)])}\n{output}"
    return Result(
        check.name, outcome, detail, time.monotonic() - start, output if outcome == FAILED or check.timed else ""
    )
