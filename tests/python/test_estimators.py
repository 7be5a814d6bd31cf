"""The estimators, from the installed wheel."""

import json
import pickle
import signal
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pytest
from bohta import BohtaClassifier, BohtaRegressor, DataWarning
from conftest import LABELS, awkward
from conftest import bohta as program
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

pytestmark = pytest.mark.filterwarnings("ignore::bohta.DataWarning")
FRAME = awkward(400, 0)
X = FRAME.iloc[:, :-2]
LIGHT = {"recipes.work": 0.05, "recipes.folds": 2}


@pytest.mark.parametrize(
    "estimator", [BohtaClassifier(settings=LIGHT), BohtaRegressor(settings=LIGHT)], ids=["classifier", "regressor"]
)
def test_scikit_learns_own_checks(estimator: Any) -> None:
    unequal = {"check_sample_weight_equivalence_on_dense_data": "copies of a row fall into other folds and batches"}
    results = check_estimator(estimator, expected_failed_checks=unequal, on_fail=None, on_skip=None)
    assert len(results) > 40
    assert [(result["check_name"], result["exception"]) for result in results if result["status"] == "failed"] == []


def test_a_pipeline_in_a_parallel_grid_search() -> None:
    grid = {"bohtaclassifier__member": ["best", 0], "bohtaclassifier__generations": np.array([2])}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), BohtaClassifier(settings=LIGHT)), grid, cv=3, n_jobs=2, error_score="raise"
    )
    assert search.fit(*load_iris(return_X_y=True)).best_score_ > 0.9


def test_frames_give_the_result_of_the_program(tmp_path: Path) -> None:
    FRAME.drop(columns="amount").to_csv(tmp_path / "t.csv", index=False)
    flags = ["--test-fraction", "0", "--keep-case", "--json", "--out", tmp_path / "run"]
    expected = json.loads(program("train", tmp_path / "t.csv", *flags))
    polars = pl.read_csv(tmp_path / "t.csv", try_parse_dates=True)[:, :-1]
    # Polars leaves the quotes in a name doubled.
    polars.columns = list(X)
    for frame in [X, X.astype({"prediction": "category"}), polars]:
        model = BohtaClassifier(settings={"objective.class_weighting": 0.5}).fit(frame, FRAME["label"])
        assert model.summary_["digest"] == expected["digest"]
        assert model.score(frame, FRAME["label"]) > 0.8
    assert list(model.classes_) == sorted(LABELS)
    assert model.front_ == expected["front"]
    assert model.history_[-1]["generation"] == expected["generations"]
    model.export(tmp_path / "ours.onnx")
    program("export", tmp_path / "run", "--out", tmp_path / "its.onnx")
    assert (tmp_path / "ours.onnx").read_bytes() == (tmp_path / "its.onnx").read_bytes()


def test_a_pickle_predicts_alike_and_warns_of_new_categories() -> None:
    model = BohtaRegressor("adam", generations=20, settings={"network.hidden": [4]}).fit(X, FRAME["amount"])
    assert model.front_[0]["widths"] == [4]
    with pytest.warns(DataWarning) as warned:
        assert list(pickle.loads(pickle.dumps(model)).predict(X)) == list(model.predict(X))
    assert any("seldom or never" in str(warning.message) for warning in warned)


def test_every_form_of_the_rows_gets_the_same_answers() -> None:
    model = BohtaRegressor("adam", generations=20).fit(X, FRAME["amount"])
    expected = list(model.predict(X))
    assert list(model.predict({name: X[name] for name in reversed(X.columns)} | {"extra": None})) == expected
    assert list(model.predict(X[:20])) == expected[:20]
    for row in range(20):
        assert model.predict(X[row : row + 1]) == model.predict(X.iloc[row].to_dict()) == expected[row]
    with pytest.raises(ValueError, match="no column 'int'"):
        model.predict(X.drop(columns="int").to_dict("list"))
    with pytest.raises(ValueError, match="same order"):
        model.predict(X.iloc[:, ::-1])

    rows, target = load_iris(return_X_y=True)
    rows = np.tile(np.round(rows * 8), (10, 1))
    model.fit(rows[:150], target)
    expected = list(model.predict(rows))
    packed = np.zeros(len(rows), [("flag", "i1"), ("cells", "f8", 4)])
    packed["cells"] = rows
    forms = [rows.astype(kind) for kind in ("f4", "i2", ">f8", object, str)]
    for form in [*forms, np.asfortranarray(rows), np.repeat(rows, 2, axis=1)[:, ::2], packed["cells"], rows.tolist()]:
        assert list(model.predict(form)) == expected
        assert model.predict(form[:1]) == expected[0]


def test_durations_and_categories_of_dates_are_read_alike_in_any_unit_and_length() -> None:
    random = np.random.default_rng(0)
    seconds, month = random.integers(1, 900_000, 300) / 4, random.integers(1, 5, 300)

    def frame(unit: str) -> pd.DataFrame:
        waits = pd.to_timedelta(np.where(np.arange(300) == 3, np.nan, seconds), unit="s").as_unit(unit)
        months = pd.to_datetime([f"2020-0{number}-01" for number in month]).as_unit(unit)
        return pd.DataFrame({"wait": waits, "month": pd.Categorical(months)})

    target = seconds / 100_000 + month % 2
    model = BohtaRegressor("adam", generations=30).fit(frame("ns"), target)
    expected = list(model.predict(frame("ns")))
    assert model.score(frame("ns"), target) > 0.95
    assert list(model.predict(frame("ms"))) == expected
    assert list(model.predict(frame("us")[:10])) == expected[:10]
    assert model.predict(frame("us").iloc[0].to_dict()) == expected[0]


def test_a_frame_without_rows_is_refused() -> None:
    rows, target = load_iris(return_X_y=True, as_frame=True)
    with pytest.raises(ValueError, match="no rows"):
        BohtaClassifier("adam", generations=1).fit(rows, target).predict(rows[:0])


def test_probabilities_follow_the_classes_in_any_order() -> None:
    rows, target = load_iris(return_X_y=True)
    labels = np.array(["10", "9", "a"])[target]
    model = BohtaClassifier().fit(rows, labels)
    assert np.mean(model.classes_[model.predict_proba(rows).argmax(axis=1)] == labels) > 0.9
    with pytest.raises(ValueError, match="marks for a gap"):
        model.fit(rows, np.array(["EU", "NA", "AS"])[target])
    with pytest.raises(ValueError, match='row 3, column "x": "oops" is not a number'):
        model.fit(pd.DataFrame({"x": [0.5, 1.5, "oops", *rows[3:, 0]]}), labels)


def test_ctrl_c_stops_a_search_that_can_then_be_resumed(tmp_path: Path) -> None:
    def interrupt() -> None:
        # This thread runs only because the search has let go of the interpreter.
        while not any((tmp_path / "run").glob("snapshots/*")):
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    settings = {"journal.snapshot_every": "1s"}
    model = BohtaRegressor("nsga2", settings=settings, generations=10**9, run_dir=tmp_path / "run", resume=True)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, FRAME["amount"])
    status = json.loads(program("status", tmp_path / "run", "--json"))
    assert status["stop_reason"] == "interrupted"

    model.set_params(generations=status["generations"] + 3).fit(X, FRAME["amount"])
    unbroken = BohtaRegressor("nsga2", generations=status["generations"] + 3).fit(X, FRAME["amount"])
    assert model.model_ == unbroken.model_
    assert [{**row, "seconds": 0} for row in model.history_] == [{**row, "seconds": 0} for row in unbroken.history_]
    with pytest.raises(ValueError, match="other rows"):
        model.fit(X[1:], FRAME["amount"][1:])


def test_a_scenario_file_is_read_as_the_program_reads_it(tmp_path: Path) -> None:
    X, y = load_iris(return_X_y=True)
    built_in = BohtaClassifier("nsde", generations=2).fit(X, y)
    # PowerShell writes UTF-16, and a file needs no extension.
    file = tmp_path / "mine"
    file.write_text(program("scenario", "nsde"), "utf-16")
    own = BohtaClassifier(file, generations=2).fit(X, y)
    assert own.model_ == built_in.model_
    assert own.summary_["scenario"] == "mine"
    file.write_text("populaton = 5")
    with pytest.raises(ValueError, match=r"mine: scenario key populaton"):
        BohtaClassifier(file).fit(X, y)


def test_limits_hold_and_either_precision_exports(tmp_path: Path) -> None:
    model = BohtaRegressor(max_bytes=900, max_columns=2, max_parameters=100).fit(X, FRAME["amount"])
    assert all(one["bytes"] <= 900 and one["columns"] <= 2 and one["parameters"] <= 100 for one in model.front_)
    assert model.score(X, FRAME["amount"]) > 0.5
    model.export(tmp_path / "own.h")
    model.export(tmp_path / "float.h", precision="float")
    assert "own_answer" in (tmp_path / "own.h").read_text()
    assert "float_answer" not in (tmp_path / "float.h").read_text()
    with pytest.raises(ValueError, match="The least --max-bytes"):
        BohtaRegressor(max_bytes=100).fit(X, FRAME["amount"])
