"""Workbooks that another program wrote are read as their CSV is."""

import json
from pathlib import Path

import pandas as pd
import pytest
from conftest import awkward, bohta

BUILT_IN = sorted((Path(__file__).parents[2] / "datasets").glob("*.csv"))


def digest(table: Path, *flags: str) -> str:
    out = table.with_name(f"run-{table.name}{len(flags)}")
    summary = json.loads(
        bohta("train", table, "--scenario", "nsga2", "--generations", 1, "--out", out, "--json", *flags)
    )
    return str(summary["digest"])


@pytest.mark.parametrize("source", [*BUILT_IN, None], ids=lambda source: getattr(source, "stem", "awkward"))
def test_a_sheet_below_a_title_trains_as_the_csv(source: Path | None, tmp_path: Path) -> None:
    frame = pd.read_csv(source) if source else awkward(200, 0).drop(columns="amount")
    frame.to_csv(tmp_path / "t.csv", index=False)
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="Empty")
        frame.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)
        book.sheets["Data"]["B2"] = "Measurements"
    assert digest(tmp_path / "t.xlsx") == digest(tmp_path / "t.csv")


def test_sheets_are_chosen_and_cells_named(tmp_path: Path) -> None:
    path, frame = tmp_path / "t.xlsx", pd.DataFrame({"x": [1.001 + at / 8 for at in range(40)], "y": ["a", "b"] * 20})
    with pd.ExcelWriter(path) as book:
        frame.round(3).assign(z=["1,5", "2,5"] * 20).to_excel(book, sheet_name="First", index=False)
        frame.to_excel(book, sheet_name="Second try", index=False, startrow=2)
        book.sheets["Second try"]["A9"] = "oops"
    assert 'reading the sheet "First"' in json.loads(bohta("inspect", path, "--target", "y", "--json"))["notices"][0]
    assert "median 3." in bohta("inspect", path, "--target", "y")
    for sheet in ["second_try", "2"]:
        assert 'row 9, column "x": "oops" is not a number' in bohta("inspect", path, "--sheet", sheet, status=2)
    assert 'Its sheets are "First", "Second try"' in bohta("inspect", path, "--sheet", "Third", status=2)
    path.write_bytes(path.read_bytes()[:900])
    assert "damaged" in bohta("inspect", path, status=2)


def test_a_plan_names_its_sheets(tmp_path: Path) -> None:
    frame = pd.read_csv(BUILT_IN[0].with_stem("iris"))
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for name, rows in [("All", frame), ("Half", frame[::2]), ("Third", frame[::3])]:
            rows.to_excel(book, sheet_name=name, index=False)
    (tmp_path / "list.csv").write_text("code,file,sheet\nc,t.xlsx,Half\n")
    (tmp_path / "plan.toml").write_text("""seeds = 1
        manifest = "list.csv"
        tables = [{ name = "a", file = "t.xlsx" }, { name = "b", file = "t.xlsx", sheet = 3 }, "c"]
        methods = ["nsga2"]
        budget = { generations = 1 }""")
    bohta("study", tmp_path / "plan.toml", "--out", tmp_path / "study")
    design = json.loads((tmp_path / "study" / "study.json").read_text())["design"]
    assert [table["features"]["rows"] for table in design["tables"]] == [150, 50, 75]
