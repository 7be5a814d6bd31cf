"""ONNX Runtime, gcc and the exported JSON answer as `bohta predict` does."""

import io
import json
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from conftest import awkward, bohta

SEARCHES = {
    "auto": [],
    "int8": ["--max-bytes", "2048", "--set", "recipes.work=0.05"],
    "two-slope": ["--scenario", "bohta", "--generations", "30"],
    **{
        activation: ["--scenario", "adam", "--generations", "60", "--set", "data.scaling=robust"]
        + ["--set", f"network.activation={activation}", "--set", "network.hidden=[6,5]"]
        for activation in ["prelu", "sigmoid", "tanh"]
    },
}
STRICT = "-std=c99 -pedantic -Wall -Wextra -Wconversion -Wshadow -Wdouble-promotion -Werror"


@dataclass
class Run:
    folder: Path
    rows: pd.DataFrame
    flags: list[str]
    members: list[int]
    model: str = "run"
    tolerance: float = 3e-5

    def export(self, member: int, name: str, *flags: str) -> Path:
        bohta("export", self.folder / self.model, "--member", member, "--out", self.folder / name, *flags)
        return self.folder / name

    def printed(self, model: Path, member: int) -> str:
        return bohta("predict", model, self.folder / "new.csv", "--member", member, *self.flags)

    def predicted(self, model: str, member: int) -> pd.DataFrame:
        return pd.read_csv(io.StringIO(self.printed(self.folder / model, member)))

    def check(self, member: int, predictions: Any, probabilities: Any) -> None:
        expected = self.predicted(self.model, member)
        if self.flags:
            assert list(predictions) == list(expected["prediction"])
            np.testing.assert_allclose(probabilities, expected.iloc[:, 1:], atol=self.tolerance, rtol=0)
        else:
            found = np.array(predictions, float)
            np.testing.assert_allclose(found, expected["prediction"], atol=self.tolerance, rtol=0)

    def check_onnx(self, member: int) -> None:
        path = self.export(member, "model.onnx")
        onnx.checker.check_model(path, full_check=True)
        session = onnxruntime.InferenceSession(path)
        feed = {}
        for column in session.get_inputs():
            assert column.shape == ["N", 1]
            cells = self.rows[column.name.removesuffix("_")]
            texts = ["" if pd.isna(cell) else str(cell) for cell in cells]
            kind = {"tensor(float)": "f4", "tensor(double)": "f8"}.get(column.type)
            feed[column.name] = (cells.to_numpy(kind) if kind else np.array(texts))[:, None]
        predictions, *probabilities = session.run(None, feed)
        self.check(member, predictions[:, 0], probabilities and probabilities[0])
        assert session.run(None, {name: cells[:0] for name, cells in feed.items()})[0].shape == (0, 1)

    def run_c(self, member: int) -> Any:
        """The header's label or number for each row, and then any probabilities."""
        assert self.export(member, "My model.h").read_bytes().isascii()
        features = json.loads(self.export(member, "one.json").read_text())["encoding"]["features"]
        columns = [[in_c(cell, *feature["kind"]) for cell in self.rows[feature["column"]]] for feature in features]
        rows = ",\n".join("{" + ", ".join(row) + "}" for row in zip(*columns, strict=True))
        classify = r"""float shares[my_model_CLASSES];
            my_model_classify(row, shares);
            printf("%s", my_model_predict(row));
            for (int at = 0; at < my_model_CLASSES; at++) printf("\t%.9g", (double)shares[at]);
            puts("");"""
        body = classify if self.flags else r'printf("%.17g\n", (double)my_model_predict(row));'
        (self.folder / "main.c").write_text(f"""#include <stdio.h>
            #include "My model.h"
            #include "My model.h"
            #pragma GCC diagnostic ignored "-Wfloat-conversion"
            #pragma GCC diagnostic ignored "-Wdouble-promotion"
            int main(void) {{
                const my_model_row rows[] = {{{rows}}};
                for (int at = 0; at < my_model_COLUMNS; at++) puts(my_model_column(at));
                for (const my_model_row *row = rows; row < rows + {len(self.rows)}; row++) {{ {body} }}
            }}\n""")
        build = f"gcc {STRICT} -fsanitize=address,undefined -fno-sanitize-recover main.c -lm -o main"
        subprocess.run(build.split(), cwd=self.folder, check=True)
        lines = subprocess.check_output([self.folder / "main"], text=True, env={"ASAN_OPTIONS": "detect_leaks=0"})
        assert lines.splitlines()[: len(features)] == [feature["column"] for feature in features]
        return np.array([line.split("\t") for line in lines.splitlines()[len(features) :]])

    def check_int8(self, member: int) -> None:
        """The rounded member stays near the float one, and every format gives exactly its numbers."""
        self.export(member, "int8.json", "--precision", "int8")
        rounded = replace(self, model="int8.json", tolerance=2e-6 if self.flags else 0)
        rounded.check_onnx(0)
        rounded.check_c(0)
        self.export(member, "float.json", "--precision", "float")
        found, exact = (self.predicted(name, 0).select_dtypes(float) for name in ["int8.json", "float.json"])
        assert np.sqrt(np.mean((found - exact).to_numpy() ** 2)) < 0.05 * exact.to_numpy().std()

    def check_c(self, member: int) -> None:
        answers = self.run_c(member)
        self.check(member, answers[:, 0], answers[:, 1:].astype(float))


def in_c(cell: Any, kind: str) -> str:
    if pd.isna(cell):
        return "NULL" if kind == "category" else "NAN"
    if kind == "date":
        return "my_model_date({}, {}, {}, {}, {}, {})".format(*cell.timetuple()[:6])
    return repr(cell) if kind == "number" else '"' + "".join(f"\\{byte:03o}" for byte in str(cell).encode()) + '"'


def with_codes(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Adds a column of so many categories that they are looked up, and one of Unix times."""
    random = np.random.default_rng(seed)
    shops = random.integers(0, 20 + seed, len(rows))
    seconds = random.integers(0, 4000, len(rows))
    has_gap = random.random(len(rows)) < 0.05
    rows.insert(0, "shop", pd.Series([f"Shop {shop}" for shop in shops]).mask(has_gap))
    rows.insert(0, "clock", pd.Series(1.7e9 + seconds + 0.25).mask(has_gap[::-1]))
    return rows.assign(amount=rows["amount"] + shops % 3 + seconds / 1000)


@pytest.fixture(
    scope="module", params=[(search, target) for search in SEARCHES for target in ["label", "amount"]], ids=str
)
def run(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Run:
    search, target = request.param
    folder = tmp_path_factory.mktemp("export")
    table = with_codes(awkward(600, 0), 0)
    table.drop(columns="amount" if target == "label" else "label").to_csv(folder / "t.csv", index=False)
    rows = with_codes(awkward(200, 1), 1)
    rows.loc[10:14, "prediction"] = ["mcallen", "MCALLEN", "Zürich", "NA", "?"]
    rows.to_csv(folder / "new.csv", index=False)
    summary = json.loads(bohta("train", folder / "t.csv", "--out", folder / "run", "--json", *SEARCHES[search]))
    members = sorted({0, summary["chosen"], len(summary["front"]) - 1})
    return Run(folder, rows, ["--probabilities"] if target == "label" else [], members)


def test_json(run: Run) -> None:
    for member in run.members:
        assert run.printed(run.export(member, "one.json"), 0) == run.printed(run.folder / "run", member)


def test_onnx(run: Run) -> None:
    for member in run.members:
        run.check_onnx(member)


def test_c(run: Run) -> None:
    for member in run.members:
        run.check_c(member)


def test_int8(run: Run) -> None:
    for member in run.members:
        run.check_int8(member)


def made_network(random: np.random.Generator, weight: float, exponential: dict[str, float] | None) -> dict[str, Any]:
    """Every kind of layer, and curves of each width, on two numbers and a code."""

    def numbers(*shape: int) -> Any:
        return (random.normal(size=shape) / 2).tolist()

    curves = [
        {"input": place, "knots": np.linspace(-1.5, 2, knots).tolist(), "values": numbers(knots * width)}
        for place, knots, width in [(0, 2, 1), (0, 5, 2), (1, 5, 2), (1, 7, 4)]
    ]
    layers = [
        {"activation": activation, "biases": numbers(outputs), "weights": numbers(outputs, inputs)}
        for activation, inputs, outputs in [("hard-swish", 15, 6), ("relu", 6, 5), ("linear", 5, 1)]
    ]
    return {
        "weight": weight,
        "inputs": [0, 1],
        "input_limit": 1.5,
        "curves": curves,
        "lookups": [{"input": 2, "width": width, "values": numbers(5 * width)} for width in [3, 1]],
        "layers": layers,
        "link": {"exponential": exponential, "low": -0.6, "high": 0.9},
    }


@pytest.mark.parametrize("offset", [5, 1.7e9])
def test_every_kind_of_layer_and_gap_codes(tmp_path: Path, offset: float) -> None:
    random = np.random.default_rng(0)

    def number(column: str, centre: float) -> dict[str, Any]:
        kind = {"number": {"unit": None, "fill": centre + 1}}
        inputs = [{"measure": "value", "offset": centre, "scale": 3}]
        return {"column": column, "kind": kind, "inputs": inputs, "gap_codes": [-200, 0.1]}

    inputs = [{"measure": {"code": ["b", "c"]}, "offset": 0, "scale": 1}]
    category = {"column": "k", "kind": {"category": {"baseline": "a"}}, "inputs": inputs}
    encoding = {
        "target": {"number": {"column": "y", "offset": offset, "scale": 2}},
        "features": [number("x", 20), number("t", 1.7e9), category],
        "keep_case": False,
        "notation": {"decimal": "point", "date_order": None},
    }
    networks = [made_network(random, 0.7, None), made_network(random, 0.3, {"floor": -1, "unit": 0.8})]
    model = {"format": 2, "encoding": encoding, "skews": [[0]], "front": [{"ensemble": networks}]}
    (tmp_path / "made.json").write_text(json.dumps(model | {"chosen": 0, "best": 0}))
    rows = pd.DataFrame(random.normal([20, 1.7e9], 5, (200, 2)).round(3), columns=["x", "t"])
    rows.iloc[:4] = [[-200, 0.1], [0.1, -200], [np.nan, np.nan], [-199, 0.2]]
    rows["k"] = random.choice(["a", "b", "C", "new", ""], len(rows))
    rows.to_csv(tmp_path / "new.csv", index=False)
    run = Run(tmp_path, rows, [], [0], "made.json")
    run.check_onnx(0)
    run.check_c(0)
    run.check_int8(0)


def test_onnx_takes_iso_dates_and_refuses_others(tmp_path: Path) -> None:
    awkward(300, 0)[["v1", "amount"]].to_csv(tmp_path / "t.csv", index=False)
    bohta("train", tmp_path / "t.csv", "--out", tmp_path / "run", *SEARCHES["tanh"])
    dates = ["2024-02-29", "2000-03-01T18:30", "1969-12-31T23:59:58.25Z", "1900-01-01 00:00:00", "18:30", "6:05:09"]
    pd.DataFrame({"v1": dates}).to_csv(tmp_path / "new.csv", index=False)
    run = Run(tmp_path, pd.DataFrame(), [], [0])
    session = onnxruntime.InferenceSession(run.export(0, "model.onnx"))
    run.check(0, session.run(None, {"v1": np.array(dates)[:, None]})[0][:, 0], None)
    for date in ["05-03-2024", "2024-03-05T18:00+05:30"]:
        with pytest.raises(Exception, match="Cast"):
            session.run(None, {"v1": np.array([[date]])})
