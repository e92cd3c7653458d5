# SPDX-License-Identifier: BSD-3-Clause
"""Reports pytest's results as TAP, for Automake's test driver."""

import pytest


class Tap:
    def __init__(self):
        self.count = 0

    def line(self, report):
        self.count += 1
        name = report.nodeid.replace("#", "")  # In TAP it would begin a directive.
        if report.skipped:
            reason = report.longrepr[2].removeprefix("Skipped: ")
            print(f"ok {self.count} - {name} # SKIP {reason}", flush=True)
        elif report.failed:
            print(f"not ok {self.count} - {name}")
            print("\n".join(f"# {line}" for line in report.longreprtext.splitlines()), flush=True)
        else:
            print(f"ok {self.count} - {name}", flush=True)

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            self.line(report)

    def pytest_collectreport(self, report):
        if not report.passed:
            self.line(report)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session):
        print(f"1..{self.count}", flush=True)
        skipped_whole = session.exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self.count > 0
        if session.exitstatus == pytest.ExitCode.TESTS_FAILED or skipped_whole:
            session.exitstatus = pytest.ExitCode.OK  # The lines above have said so, once.


def pytest_addoption(parser):
    parser.addoption("--tap", action="store_true", help="print TAP")


def pytest_configure(config):
    if config.getoption("--tap"):
        config.pluginmanager.register(Tap())
        config.option.verbose = 0  # Explaining a failed assertion reads this option of the absent terminal plugin.
