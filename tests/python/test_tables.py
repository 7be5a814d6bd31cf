"""Parquet that another program wrote, and the estimators' twins of the flags for tables."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from bohta import BohtaRegressor
from conftest import awkward, bohta

pytestmark = pytest.mark.filterwarnings("ignore::bohta.DataWarning")


def test_parquet_trains_and_predicts_as_its_csv(tmp_path: Path) -> None:
    awkward(300, 0).drop(columns="amount").to_csv(tmp_path / "t.csv", index=False)
    pl.read_csv(tmp_path / "t.csv", try_parse_dates=True).write_parquet(tmp_path / "t.parquet", row_group_size=70)
    outcomes = set()
    for table in [tmp_path / "t.csv", tmp_path / "t.parquet"]:
        run = tmp_path / f"run{table.suffix}"
        summary = json.loads(bohta("train", table, "--scenario", "adam", "--generations", 3, "--out", run, "--json"))
        outcomes.add((summary["digest"], bohta("predict", run, table)))
    assert len(outcomes) == 1


def test_gap_marks_wild_values_and_unseen_columns_have_parameters() -> None:
    size = np.linspace(1, 2, 100)
    X = pd.DataFrame({"size": np.where(np.arange(100) == 7, 1e6, size), "colour": ["red", "blue"] * 50})
    model = BohtaRegressor("adam", generations=3, missing=[0]).fit(X, size)
    assert any('row 8, column "size": "1000000" is wild' in notice for notice in model.notices_)
    marked, empty = (model.predict(X.head(1).assign(size=cell)) for cell in [0.0, np.nan])
    assert marked == empty

    renamed = X.tail(20).assign(colour="rot")
    with pytest.raises(ValueError, match="training did not see"):
        model.predict(renamed)
    assert len(model.set_params(allow_unseen=True).predict(renamed)) == 20
    assert not any("is wild" in notice for notice in model.set_params(keep_wild=True).fit(X, size).notices_)
