"""The estimators: scikit-learn's conventions around the engine."""

import json
import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from os import PathLike, fspath
from tempfile import TemporaryDirectory
from typing import Any, Literal, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

from . import _bohta
from ._columns import (
    as_array_if_short,
    cells_of,
    checked,
    columns_to_fit,
    is_frame,
    is_matrix,
    named,
    names_of,
    selected,
)


class DataWarning(UserWarning):
    """Rows to predict had gaps, categories that training did not see, or values far outside its range."""


def _warn(notices: list[str], stacklevel: int = 3) -> None:
    for notice in notices:
        warnings.warn(notice, DataWarning, stacklevel=stacklevel)


def _plain(value: Any) -> Any:
    """Grids of parameters often hold NumPy's numbers and arrays."""
    return value.tolist() if hasattr(value, "tolist") else fspath(value)


def _add(table: list[tuple[str, NDArray[Any]]], name: str, cells: NDArray[Any]) -> str:
    """Adds a column under a name that is still free, and returns that."""
    while name in dict(table):
        name += "_"
    table.append((name, cells))
    return name


def _weights(sample_weight: Any, target: NDArray[Any]) -> NDArray[Any]:
    weights = column_or_1d(check_array(sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"))
    check_consistent_length(weights, target)
    return cells_of(weights)


def _group_numbers(groups: Any, target: NDArray[Any]) -> NDArray[Any]:
    names = column_or_1d(check_array(groups, ensure_2d=False, dtype=None, input_name="groups"))
    check_consistent_length(names, target)
    return np.unique(names.astype(str), return_inverse=True)[1].astype(np.float64)


class _Bohta(BaseEstimator):  # type: ignore[misc]
    _model: _bohta.Model
    # An estimator that was pickled before these were parameters lacks them.
    missing: Sequence[str | float] | None = None
    keep_wild = False
    allow_unseen = False
    metric: str | None = None
    threshold: float | None = None
    ordered_by: str | Sequence[str] | None = None
    independent_rows = False
    # The model under the last `threshold` that was used.
    _thresholded: tuple[_bohta.Model, float, _bohta.Model] | None = None
    max_parameters: int | None = None
    max_columns: int | None = None
    max_bytes: int | None = None
    start_from: str | PathLike[str] | None = None

    def __init__(
        self,
        scenario: str | PathLike[str] = "auto",
        *,
        settings: Mapping[str, Any] | None = None,
        generations: int | None = None,
        evaluations: int | None = None,
        time: float | None = None,
        max_parameters: int | None = None,
        max_columns: int | None = None,
        max_bytes: int | None = None,
        member: Literal["chosen", "best"] | int = "chosen",
        test_fraction: float = 0.0,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
        run_dir: str | PathLike[str] | None = None,
        resume: bool = False,
        start_from: str | PathLike[str] | None = None,
        missing: Sequence[str | float] | None = None,
        keep_wild: bool = False,
        allow_unseen: bool = False,
        metric: str | None = None,
        threshold: float | None = None,
        ordered_by: str | Sequence[str] | None = None,
        independent_rows: bool = False,
    ) -> None:
        """
        scenario: A built-in scenario, or the path of a TOML file.
        settings: Changes to its keys, such as {"network.hidden": [16]}.
        generations, evaluations, time: Any one replaces its stopping rule. `time` is in seconds.
        max_parameters, max_columns, max_bytes: Limits on every member. With `max_bytes`, members predict in integers.
        member: The network that predicts: "chosen", "best" or a place in `front_`. It may be changed after `fit`.
        test_fraction: The share of the rows kept for the test scores in `front_`.
        random_state: One seed gives one result.
        n_jobs: The most threads; None is one, -1 one for each core, and -2 all but one. It never changes a result.
        run_dir: A new or empty folder to keep the run in.
        resume: Whether `fit` carries on a run on the same rows that `run_dir` already holds.
        start_from: The `run_dir` of an earlier fit, whose recipes the search starts from.
        missing: Further marks of a gap, such as [-1, "n.d."].
        keep_wild: Whether to take every number as it stands, and look for no wild values or gap codes.
        allow_unseen: Whether to predict even if nearly every cell of a column is a gap or a new category.
        metric: The measure that members are chosen and scored by, such as "auc" or "mae".
        threshold: The probability from which the rarer of two classes is predicted. It may be changed after `fit`.
        ordered_by: The column or columns that tell time, or "rows". Folds then predict later rows from earlier ones.
        independent_rows: Whether to look for no signs of repeated subjects or of time.
        """
        self.scenario = scenario
        self.settings = settings
        self.generations = generations
        self.evaluations = evaluations
        self.time = time
        self.max_parameters = max_parameters
        self.max_columns = max_columns
        self.max_bytes = max_bytes
        self.member = member
        self.test_fraction = test_fraction
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.run_dir = run_dir
        self.resume = resume
        self.start_from = start_from
        self.missing = missing
        self.keep_wild = keep_wild
        self.allow_unseen = allow_unseen
        self.metric = metric
        self.threshold = threshold
        self.ordered_by = ordered_by
        self.independent_rows = independent_rows

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    @property
    def model_(self) -> bytes:
        """The model file."""
        check_is_fitted(self)
        return self._model.json()

    def export(
        self,
        path: str | PathLike[str],
        format: Literal["json", "onnx", "c"] | None = None,
        precision: Literal["float", "int8"] | None = None,
    ) -> None:
        """Writes `member` as a file that takes raw columns, by default in the format that its extension names."""
        check_is_fitted(self)
        self._answering_model().write(str(self.member), format, precision, path)

    def _threads(self) -> int:
        # joblib takes longer to say so than a row takes to predict.
        return 1 if self.n_jobs is None else int(effective_n_jobs(self.n_jobs))

    def _answering_model(self) -> _bohta.Model:
        if self.threshold is None:
            return self._model
        if self._thresholded is None or self._thresholded[:2] != (self._model, self.threshold):
            self._thresholded = (self._model, self.threshold, self._model.with_threshold(self.threshold))
        return self._thresholded[2]

    def explain(self, X: Any, y: Any) -> dict[str, Any]:
        """What `bohta explain --json` prints for `member`. Give rows that it was not fitted on."""
        columns = self._read_columns(X)
        target = column_or_1d(y)
        if self._model.labels():
            target = np.array([str(label).strip() for label in target], object)
        text, notices = _bohta.explanation(self._model, str(self.member), columns, cells_of(target))
        _warn(notices)
        explanation: dict[str, Any] = json.loads(text)
        return explanation

    def contributions(self, X: Any, label: Any = None) -> dict[str, Any]:
        """What each of `columns` added to each row's `answer`: `base` plus a row of `contributions` is that answer.

        A classifier's answer is the probability of `label`, or else of the `class` that it predicts for the row.
        """
        columns = self._read_columns(X)
        label = None if label is None else str(label).strip()
        text, notices = _bohta.contributions(self._model, str(self.member), columns, label)
        _warn(notices)
        found: dict[str, Any] = json.loads(text)
        rows = found.pop("rows")
        return found | {key: np.array([row[key] for row in rows]) for key in rows[0]}

    def _target(self, X: Any, y: Any) -> NDArray[Any]:
        # A fit that fails must not leave the last model beside new columns or classes.
        if hasattr(self, "_model"):
            del self._model
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")
        target: NDArray[Any] = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(X, target)
        return target

    def _search(
        self, X: Any, task: str, name: object, target: NDArray[Any], sample_weight: Any, groups: Any
    ) -> _bohta.Model:
        columns = columns_to_fit(self, X)
        self._names = columns.names
        table = list(zip(columns.names, columns.cells, strict=True))
        weight = None if sample_weight is None else _add(table, "sample_weight", _weights(sample_weight, target))
        group = None if groups is None else _add(table, "groups", _group_numbers(groups, target))
        _add(table, name if isinstance(name, str) and name else "target", target)
        if self.resume and self.run_dir is None:
            raise ValueError("resume=True needs a run_dir")
        seed = self.random_state
        keys = {f"front.{key}": getattr(self, key) for key in ["max_parameters", "max_columns", "max_bytes"]}
        keys["objective.metric"] = self.metric
        changes = {**(self.settings or {}), **{key: value for key, value in keys.items() if value is not None}}
        # scikit-learn's classifiers predict the most probable class.
        is_upright = self.scenario == "auto" and "objective.metric" not in changes
        settings = {
            "task": task,
            "categorical": columns.categorical,
            "numeric": columns.numeric,
            "missing": [] if self.missing is None else [str(mark) for mark in np.atleast_1d(self.missing)],
            "keep_wild": self.keep_wild,
            "group": group,
            "ordered_by": [] if self.ordered_by is None else np.atleast_1d(self.ordered_by),
            "weight": weight,
            "independent_rows": self.independent_rows,
            "test_fraction": self.test_fraction,
            "scenario": self.scenario,
            "start_from": self.start_from,
            "defaults": ["objective.class_weighting=0"] if is_upright else [],
            "changes": [f"{key}={json.dumps(value, default=_plain)}" for key, value in changes.items()],
            "limits": {
                "generations": self.generations,
                "evaluations": self.evaluations,
                "time": None if self.time is None else f"{round(self.time * 1000)}ms",
            },
            "seed": seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31),
            "threads": effective_n_jobs(self.n_jobs),
            "is_temporary": self.run_dir is None,
            "resume": self.resume,
        }
        # The history is kept only in a run folder.
        with TemporaryDirectory(prefix="bohta-") as temporary:
            settings["folder"] = temporary if self.run_dir is None else self.run_dir
            model, record, self.notices_ = _bohta.train(table, json.dumps(settings, default=_plain))
        self.summary_, roster, steps = json.loads(record)
        self.front_: list[dict[str, Any]] = self.summary_["front"]
        self.history_: list[dict[str, Any]] = []
        for step in steps:
            counts, shares = step.pop("counts"), step.pop("shares")
            # The first is the coordinator's, and a run of release 0.1 has none.
            for share, contribution in zip(shares, step.pop("contributions")[1:], strict=False):
                share.update(contribution)
            whole = {"generation": counts.pop("generations"), **counts, **step}
            self.history_ += [
                {"sub_algorithm": name, **share, **whole} for name, share in zip(roster, shares, strict=False)
            ]
        return _bohta.Model(model, columns.names)

    def _apply(self, X: Any, probabilities: bool = False) -> NDArray[Any]:
        # scikit-learn's checks take far longer than predicting a row, so they are run only to word a fault.
        if not hasattr(self, "_model"):
            check_is_fitted(self)
        model, member, names = self._answering_model(), str(self.member), self._names
        if isinstance(X, dict):
            columns = named(X, [names[place] for place in model.places(member)])
            answers, notices = model.predict_columns(member, columns, probabilities, self.allow_unseen, self._threads())
        else:
            X = as_array_if_short(X if self._is_as_fitted(X) else checked(self, X, reset=False))
            if is_matrix(X):
                answers, notices = model.predict_matrix(member, X, probabilities, self.allow_unseen, self._threads())
            else:
                columns = selected(X, model.places(member))
                answers, notices = model.predict_columns(
                    member, columns, probabilities, self.allow_unseen, self._threads()
                )
        _warn(notices, stacklevel=4)
        return answers

    def _read_columns(self, X: Any) -> list[tuple[str, NDArray[Any]]]:
        """The columns that `member` reads, under their names."""
        check_is_fitted(self)
        places = self._model.places(str(self.member))
        names = [self._names[place] for place in places]
        cells = named(X, names) if isinstance(X, dict) else selected(checked(self, X, reset=False), places)
        return list(zip(names, cells, strict=True))

    def _is_as_fitted(self, X: Any) -> bool:
        if hasattr(self, "feature_names_in_"):
            return is_frame(X) and names_of(X) == self._names
        return is_matrix(X) and len(X) > 0 and X.shape[1] == len(self._names)


class BohtaClassifier(ClassifierMixin, _Bohta):  # type: ignore[misc]
    """Searches for small networks that classify the rows of an array or a frame, which may have text and gaps.

    After `fit`, `front_` lists the networks from small to large, and `history_` has a row for each generation and
    sub-algorithm. `summary_` is what `bohta train --json` prints, and `notices_` says how the columns were read.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows with the same value in `groups` stay on one side of every split and fold."""
        target = self._target(X, y)
        check_classification_targets(target)
        self.classes_, indices = np.unique(target, return_inverse=True)
        labels = [str(label).strip() for label in self.classes_]
        model = self._search(
            X, "classification", getattr(y, "name", None), np.array(labels, object)[indices], sample_weight, groups
        )
        read = model.labels()
        if sorted(read) != sorted(labels):
            raise ValueError(f"of the labels {labels}, some are marks for a gap or count as one; rename them")
        self._order = np.array([read.index(label) for label in labels])
        self._classes_as_read = self.classes_[np.argsort(self._order)]
        self._model = model
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        places = self._apply(X)
        labels: NDArray[Any] = self._classes_as_read.take(places)
        return labels

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """One column for each of `classes_`. No `metric` or `threshold` bends these."""
        shares = self._apply(X, True).reshape(-1, len(self._order)).take(self._order, axis=1).astype(np.float64)
        shares /= shares.sum(axis=1, keepdims=True)
        return shares


class BohtaRegressor(RegressorMixin, _Bohta):  # type: ignore[misc]
    """Searches for small networks that predict a number. The parameters and attributes are `BohtaClassifier`'s."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        target = cells_of(self._target(X, y).astype(np.float64))
        self._model = self._search(X, "regression", getattr(y, "name", None), target, sample_weight, groups)
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        return self._apply(X)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> NDArray[np.float64]:
        """A lower and an upper end for each row, which hold the true value in the share `coverage` of such rows."""
        columns = self._read_columns(X)
        ends, notices = _bohta.intervals(
            self._model, str(self.member), columns, coverage, self.allow_unseen, self._threads()
        )
        _warn(notices)
        return ends.reshape(-1, 2)
