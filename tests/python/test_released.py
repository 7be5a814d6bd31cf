"""Estimators that release 0.1.0 pickled still load, predict the same, and fit again."""

import json
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest

RELEASED = Path(__file__).parents[1] / "runs" / "kept" / "0.1.0"

# The rows to predict have gaps and a new category.
pytestmark = pytest.mark.filterwarnings("ignore::bohta.DataWarning")


def table(name: str) -> pd.DataFrame:
    return pd.read_csv(RELEASED / name, parse_dates=["ordered"])


def unpickled(name: str) -> Any:
    return pickle.loads((RELEASED / f"{name}.pickle").read_bytes())


def test_pickled_estimators_predict_the_same() -> None:
    then = json.loads((RELEASED / "printed" / "estimators.json").read_text())
    new = table("new.csv")
    classifier = unpickled("classifier")
    assert classifier.predict(new).tolist() == then["labels"]
    np.testing.assert_allclose(classifier.predict_proba(new), then["probabilities"], rtol=1e-12)
    assert unpickled("regressor").predict(new).tolist() == then["numbers"]


def test_a_pickled_estimator_keeps_its_front_and_fits_again() -> None:
    regressor = unpickled("regressor")
    assert regressor.front_ == regressor.summary_["front"]
    assert regressor.history_[-1]["generation"] == regressor.summary_["generations"]
    assert "BohtaRegressor" in repr(regressor)
    orders = table("orders.csv")
    inputs = orders.drop(columns=["cost", "band"])
    regressor.set_params(settings=None).fit(inputs, orders["cost"])
    assert regressor.score(inputs, orders["cost"]) > 0.5
