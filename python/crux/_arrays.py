# SPDX-License-Identifier: BSD-3-Clause
"""From what users pass to the library's row-major doubles. scikit-learn's checks look for some of these wordings."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from crux.exceptions import DataConversionWarning, warn

Array = NDArray[np.float64]


def _kinds(values: Any) -> set[str]:
    """Of an array, or of each column of a data frame."""
    return {getattr(dtype, "kind", "") for dtype in (values.dtypes if hasattr(values, "columns") else [values.dtype])}


def finite(values: Any, name: str) -> Array:
    if hasattr(values, "toarray"):
        raise TypeError(f"{name} is sparse, and must be dense: use {name}.toarray()")
    if np.ma.is_masked(values):
        raise ValueError(f"{name} has masked values: leave those rows out")
    if hasattr(values, "detach"):  # A tensor of PyTorch's.
        values = values.detach().cpu()
    array = np.asarray(values)
    kinds = _kinds(array) | (_kinds(values) if hasattr(values, "dtypes") else set())
    if "c" in kinds:
        raise ValueError(f"Complex data not supported: {name} must be real")
    if kinds & {"M", "m"}:
        raise TypeError(f"{name} holds dates or durations: give them as numbers, in a unit of your choice")
    result = np.require(array, np.float64, ["C", "A"])
    if not np.isfinite(result).all():
        row = np.argwhere(~np.isfinite(np.atleast_1d(result)))[0][0]
        raise ValueError(f"{name} contains NaN or infinity, first in row {row} (counted from 0)")
    return result


def matrix(values: ArrayLike, name: str = "X") -> Array:
    x = finite(values, name)
    if x.ndim != 2:
        raise ValueError(
            f"{name} must have a row for each point, but its shape is {x.shape}. Reshape your data: "
            f"{name}.reshape(-1, 1) is one column, and {name}.reshape(1, -1) one point"
        )
    if x.shape[1] == 0:
        raise ValueError(f"{name} has 0 feature(s) (shape={x.shape}) while a minimum of 1 is required.")
    return x


def column(values: ArrayLike, rows: int, name: str = "y") -> Array:
    y = finite(values, name)
    if y.shape == (rows, 1):
        warn(f"A column-vector {name} was passed when a 1d array was expected: use ravel()", DataConversionWarning)
    elif y.shape != (rows,):
        raise ValueError(f"{name} should be a 1d array with a value for each of the {rows} rows of X, not {y.shape}")
    return y.reshape(rows)


def errors(values: ArrayLike | None, rows: int) -> Array | None:
    """One number serves all rows."""
    if values is None:
        return None
    given = finite(values, "y_error")
    return np.full(rows, given) if given.ndim == 0 else column(given, rows, "y_error")


def column_names(values: object) -> list[str] | None:
    """A data frame's, if all are text."""
    names = list(getattr(values, "columns", []))
    return names if names and all(isinstance(name, str) for name in names) else None
