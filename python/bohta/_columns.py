"""Arrays and frames as the columns that the engine takes. What the cells mean is decided there."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_array, validate_data

Cells = bytes | list[str]


@dataclass
class Columns:
    cells: list[tuple[str, Cells]] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    numeric: list[str] = field(default_factory=list)


def cells_of(values: NDArray[Any]) -> Cells:
    if values.dtype.kind in "fiu":
        return values.astype(np.float64).tobytes()
    # NaN, NaT and <NA> are spelled as the engine's marks for a gap.
    return ["" if value is None else str(value) for value in values]


def columns_of(estimator: Any, X: Any, *, reset: bool) -> Columns:
    """Also checks `X` against what the estimator was fitted on, or with `reset` notes its columns."""
    is_frame = hasattr(X, "columns") and hasattr(X, "dtypes")
    if not is_frame:
        X = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=1 + reset, estimator=estimator)
    validate_data(estimator, X, reset=reset, skip_check_array=True)
    names = getattr(estimator, "feature_names_in_", [f"x{place}" for place in range(X.shape[1])])
    columns = Columns()
    for place, name in enumerate(names):
        series = X[X.columns[place]] if is_frame else X[:, place]
        if str(series.dtype).lower().startswith(("categor", "enum")):
            columns.categorical.append(name)
        values = series.to_numpy() if is_frame else series
        # An array's column of whole numbers is never meant as an identifier.
        if not is_frame and values.dtype.kind in "fiu":
            columns.numeric.append(name)
        columns.cells.append((name, cells_of(values)))
    return columns
