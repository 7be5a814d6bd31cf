"""Arrays and frames as the columns that the engine takes. What the cells mean is decided there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, validate_data

FLOATS = {np.dtype(np.float32), np.dtype(np.float64)}
TAKEN = FLOATS | {np.dtype(object)}
FEW_ROWS = 32


@dataclass
class Columns:
    names: list[str]
    cells: list[NDArray[Any]] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    numeric: list[str] = field(default_factory=list)


def cells_of(column: Any) -> NDArray[Any]:
    """A contiguous array of doubles, floats or objects."""
    if type(column) is not np.ndarray and hasattr(column, "to_numpy"):
        column = np.asarray(column.array) if hasattr(column, "array") else column.to_numpy()
    values: NDArray[Any] = np.ascontiguousarray(column)
    if values.ndim != 1:
        raise ValueError(f"a column must have one dimension, not {values.ndim}")
    if values.dtype in TAKEN:
        return values if values.flags.aligned else values.copy()
    if values.dtype.kind in "fiu":
        return values.astype(np.float64)
    # Neither may depend on the array's unit, or on whether pandas has made objects of the cells.
    if values.dtype.kind == "m":
        return np.asarray(values / np.timedelta64(1, "s"))
    return (values.astype("datetime64[us]") if values.dtype.kind == "M" else values).astype(object)


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(type(X), "dtypes")


def names_of(frame: Any) -> list[Any]:
    columns = frame.columns
    names: list[Any] = columns.tolist() if hasattr(columns, "tolist") else list(columns)
    return names


def is_matrix(X: Any) -> bool:
    """Whether the engine can read `X` where it lies."""
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype in FLOATS and X.flags.forc and X.flags.aligned


def checked(estimator: Any, X: Any, *, reset: bool) -> Any:
    """A frame or an array. It must match what the estimator was fitted on, or with `reset` its columns are noted."""
    if not is_frame(X):
        X = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=1 + reset, estimator=estimator)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    return X


def columns_to_fit(estimator: Any, X: Any) -> Columns:
    X = checked(estimator, X, reset=True)
    columns = Columns(list(getattr(estimator, "feature_names_in_", [f"x{place}" for place in range(X.shape[1])])))
    columns.cells = selected(X, range(X.shape[1]))
    if is_frame(X):
        kinds = zip(columns.names, X.dtypes, strict=True)
        columns.categorical = [name for name, kind in kinds if str(kind).lower().startswith(("categor", "enum"))]
    elif X.dtype.kind in "fiu":
        # An array's column of whole numbers is never meant as an identifier.
        columns.numeric = columns.names
    return columns


def as_array_if_short(X: Any) -> Any:
    """pandas converts a whole frame of few rows sooner than it hands out the columns."""
    if hasattr(X, "iloc") and ((rows := len(X.index)) <= FEW_ROWS or 16 * rows <= len(X.columns)):
        return X.to_numpy()
    return X


def selected(X: Any, places: Sequence[int]) -> list[NDArray[Any]]:
    """Some columns of a frame or an array."""
    if not isinstance(X, np.ndarray):
        names = names_of(X)
        return [cells_of(X[names[place]]) for place in places]
    if len(X) == 1 and X.dtype == object:
        # One cell is always contiguous.
        return [X[:, place] for place in places]
    return [cells_of(X[:, place]) for place in places]


def named(X: dict[str, Any], names: list[str]) -> list[NDArray[Any]]:
    try:
        return [cells_of(X[name]) for name in names]
    except KeyError as missing:
        raise ValueError(f"X has no column {missing} for the model to read") from None
