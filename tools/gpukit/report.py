# SPDX-License-Identifier: BSD-3-Clause
"""The one report. It gathers all the runs made into its folder, and is written again after every check."""

import json
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from .checks import FAILED, NOT_RUN, PASSED, SKIPPED, Result

INCOMPLETE = "incomplete"
WHOLE_STAGE = "all"
FIRST_LINES, LAST_LINES = 60, 100


def outcome_of(results: Iterable[Result]) -> str:
    """A stage passes only if each of its checks ran and passed."""
    outcomes = {result.outcome for result in results} or {NOT_RUN}
    return FAILED if FAILED in outcomes else outcomes.pop() if len(outcomes) == 1 else INCOMPLETE


def row(*cells: str) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"


def table(*heading: str) -> list[str]:
    return ["", row(*heading), row(*["---"] * len(heading))]


def excerpt(output: str) -> list[str]:
    lines = output.rstrip().splitlines()
    if len(lines) > FIRST_LINES + LAST_LINES:
        lines[FIRST_LINES:-LAST_LINES] = [f"[{len(lines) - FIRST_LINES - LAST_LINES} more lines are in results.json]"]
    return [f"    {line}" for line in lines]


class Report:
    def __init__(self, folder: Path, about: dict[str, str]) -> None:
        self.path, self.record, self.about = folder / "report.md", folder / "results.json", about
        self.stages: dict[str, dict[str, Result]] = {}
        folder.mkdir(parents=True, exist_ok=True)
        earlier = json.loads(self.record.read_text()) if self.record.exists() else {}
        if earlier.get("about") == about:  # Another kit's results, or another machine's, would mislead.
            for stage, results in earlier["stages"].items():
                self.stages[stage] = {result["name"]: Result(**result) for result in results}

    def plan(self, stage: str, names: list[str]) -> None:
        """Each check counts as not run until it has a result, from this run or an earlier one."""
        known = self.stages.get(stage, {})
        self.stages[stage] = {name: known.get(name, Result(name, NOT_RUN, "")) for name in names}

    def add(self, stage: str, result: Result) -> None:
        self.stages[stage][result.name] = result
        self.write()

    def summary(self, stage: str) -> tuple[str, str]:
        results = self.stages[stage]
        if WHOLE_STAGE in results:
            return results[WHOLE_STAGE].outcome, results[WHOLE_STAGE].detail
        counts = Counter(result.outcome for result in results.values())
        said = [f"{counts[outcome]} {outcome}" for outcome in (PASSED, FAILED, SKIPPED, NOT_RUN) if counts[outcome]]
        return outcome_of(results.values()), ", ".join(said)

    def section(self, stage: str) -> Iterator[str]:
        results = self.stages[stage].values()
        yield from ["", f"## {stage}", *table("check", "outcome", "seconds", "detail")]
        yield from (row(result.name, result.outcome, f"{result.seconds:.1f}", result.detail) for result in results)
        for result in results:
            if result.output:
                yield from ["", f"### {result.name}", "", *excerpt(result.output)]

    def write(self) -> None:
        lines = ["# Crux GPU kit", "", time.strftime("Written on %Y-%m-%d at %H:%M UTC.", time.gmtime())]
        lines += [*table("stage", "outcome", "detail"), *(row(stage, *self.summary(stage)) for stage in self.stages)]
        lines += [*table("machine", ""), *(row(*item) for item in self.about.items())]
        lines += [
            line for stage in self.stages if WHOLE_STAGE not in self.stages[stage] for line in self.section(stage)
        ]
        stages = {stage: list(map(asdict, results.values())) for stage, results in self.stages.items()}
        record = json.dumps({"about": self.about, "stages": stages}, indent=1)
        for path, text in ((self.path, "\n".join(lines)), (self.record, record)):
            path.with_suffix(".part").write_text(text + "\n", encoding="utf-8")
            path.with_suffix(".part").replace(path)
