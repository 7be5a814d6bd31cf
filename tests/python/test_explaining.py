"""Intervals and explanations from Python, and formulas worked out by Python itself."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pytest
from bohta import BohtaClassifier, BohtaRegressor, DataWarning
from scipy.special import expit, softmax

LIGHT = {"recipes.work": 0.01, "recipes.folds": 3}


def rows(count: int, seed: int) -> tuple[pd.DataFrame, Any]:
    """A long tail, a large offset, gaps, and a category of few values and one of many."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame({
        "x": random.uniform(-2, 2, count),
        "income": random.lognormal(0, 1.5, count),
        "year": random.uniform(2000, 2020, count),
        "colour": random.choice(["Red", "Green", "Blue"], count),
        "shop": random.choice([f"s{number}" for number in range(14)], count),
    })  # fmt: skip
    y = 20 + 3 * X.x**2 + np.log(X.income) + 0.2 * (X.year - 2000) + 2 * (X.colour == "Red") + 3 * (X.shop == "s3")
    X.loc[::10, "income"] = np.nan
    return X, y + random.normal(0, 0.5, count)


X, y = rows(900, 0)
NEW, NEW_Y = rows(1500, 1)
pytestmark = pytest.mark.filterwarnings("ignore::bohta.DataWarning")


@pytest.fixture(scope="module")
def regressor() -> Any:
    # Barely trained networks gain so much from being averaged that their intervals cover more than was asked.
    return BohtaRegressor(generations=0).fit(X, y)


def test_intervals_cover_new_rows_and_far_rows_warn(regressor: Any) -> None:
    lower, upper = regressor.predict_interval(NEW, 0.8).T
    assert 0.75 < np.mean((lower <= NEW_Y) & (upper >= NEW_Y)) < 0.86
    with pytest.warns(DataWarning) as caught:
        regressor.predict(NEW.head(2).assign(x=[0.0, 50.0]))
    assert any('X, row 2, column "x": 50 is far outside' in str(warning.message) for warning in caught)


def test_the_strongest_column_is_first_and_contributions_sum_to_the_answer(regressor: Any) -> None:
    assert regressor.explain(NEW, NEW_Y)["importance"][0]["column"] == "x"
    found = regressor.contributions(NEW)
    np.testing.assert_allclose(found["base"] + found["contributions"].sum(axis=1), regressor.predict(NEW))


def worked_out(formula: dict[str, Any], frame: pd.DataFrame) -> Any:
    """The values of its equations that are no hidden neurons."""
    names: dict[str, Any] = {
        "max": np.maximum,
        "exp": np.exp,
        "asinh": np.arcsinh,
        "interp": np.interp,
        "sigmoid": expit,
        "swish": lambda net: net * np.clip(net / 4 + 0.5, 0, 1),
        "slopes": lambda net, below, above: net * np.where(net < 0, below, above),
        "is_gap": lambda _: 0,
        "is_rare": lambda _: 0,
    } | {name: frame[name].to_numpy() for name in frame}
    answers = []
    for equation in formula["equations"]:
        value = eval(equation["text"].split(" = ", 1)[1], names)
        if re.fullmatch(r"h\d+", equation["name"]):
            names[equation["name"]] = value
        else:
            answers.append(value)
    return np.column_stack(answers)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("scenario", ["auto", "bohta"])
def test_each_formula_gives_its_members_answers(scenario: str, classes: int) -> None:
    target = pd.qcut(y**3, classes, labels=False) if classes else y
    known = X if scenario == "auto" else X[["x", "year", "colour"]]
    kind = BohtaClassifier if classes else BohtaRegressor
    model = kind(scenario, settings=LIGHT if scenario == "auto" else None, generations=0).fit(known, target)
    new = NEW.dropna()[known.columns].head(100)
    members = model.explain(known, target)["members_with_formula"]
    assert members
    for member in members:
        model.member = member
        formula = model.explain(known, target)["formula"]
        found = worked_out(formula, new)
        if isinstance(model, BohtaRegressor):
            ends = re.findall(r"held between (\S+) and (\S+)\.", " ".join(formula["notes"])) or [(-np.inf, np.inf)]
            np.testing.assert_allclose(np.clip(found[:, 0], *map(float, ends[0])), model.predict(new), atol=2e-3)
        else:
            shares = np.hstack([1 - found, found]) if classes == 2 else softmax(found, axis=1)
            np.testing.assert_allclose(shares, model.predict_proba(new), atol=1e-3)
