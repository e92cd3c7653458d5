# SPDX-License-Identifier: BSD-3-Clause
"""The GPU kit. pack, build, libraries and companions make it; runner, machine, stages, checks and report run in it."""
