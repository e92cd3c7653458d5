# SPDX-License-Identifier: BSD-3-Clause
"""What the package raises and warns of, besides Python's own exceptions."""

import functools
import os
import sys
import warnings
from typing import Any


class CruxWarning(UserWarning):
    """Something to know about the data, the optimum or an approximation."""


class ConvergenceWarning(CruxWarning):
    """There is a result, but an iteration did not converge."""


class DataConversionWarning(CruxWarning):
    """An input was given another shape."""


class NotFittedError(ValueError, AttributeError):
    """A model was used before its fit."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _rebuild_not_fitted, self.args


@functools.cache
def _joined(ours: type, theirs: type) -> Any:
    return type(ours.__name__, (ours, theirs), {"__module__": __name__})


def _compatible(kind: type) -> Any:
    """The class, which is also scikit-learn's class of that name if the program has imported scikit-learn."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), kind.__name__, None)
    return _joined(kind, theirs) if theirs else kind


def _rebuild_not_fitted(*arguments: Any) -> Any:
    return _compatible(NotFittedError)(*arguments)


def not_fitted(model: object) -> NotFittedError:
    error: NotFittedError = _rebuild_not_fitted(f"this {type(model).__name__} is not fitted yet: call fit() first")
    return error


def warn(message: str, kind: type[CruxWarning] = CruxWarning) -> None:
    """Warns at the line that called into the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, _compatible(kind), stacklevel=level)
