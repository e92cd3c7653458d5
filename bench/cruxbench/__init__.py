# SPDX-License-Identifier: BSD-3-Clause
"""Crux's benchmarks. A module of cases has a table CASES, and is listed in __main__.py."""
