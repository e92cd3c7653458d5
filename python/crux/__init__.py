# SPDX-License-Identifier: BSD-3-Clause
"""Crux from Python: Gaussian-process regression in `crux.gp`, and under LightGP's names in `crux.lightgp`."""

from crux import gp, lightgp
from crux._library import library
from crux.exceptions import ConvergenceWarning, CruxWarning, NotFittedError

__version__: str = library.crux_version().decode()
__all__ = ["ConvergenceWarning", "CruxWarning", "NotFittedError", "gp", "lightgp"]
