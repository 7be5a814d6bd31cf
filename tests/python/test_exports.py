"""ONNX Runtime, gcc and the exported JSON answer as `bohta predict` does."""

import io
import json
import subprocess
from dataclasses import dataclass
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
    "two-slope": ["--scenario", "bohta", "--generations", "30"],
    **{
        activation: ["--scenario", "adam", "--generations", "60", "--set", "data.scaling=robust"]
        + ["--set", f"network.activation={activation}", "--set", "network.hidden=[6,5]"]
        for activation in ["prelu", "sigmoid", "tanh"]
    },
}


@dataclass
class Run:
    folder: Path
    rows: pd.DataFrame
    flags: list[str]
    members: list[int]

    def export(self, member: int, name: str) -> Path:
        bohta("export", self.folder / "run", "--member", member, "--out", self.folder / name)
        return self.folder / name

    def printed(self, model: Path, member: int) -> str:
        return bohta("predict", model, self.folder / "new.csv", "--member", member, *self.flags)

    def check(self, member: int, predictions: Any, probabilities: Any) -> None:
        expected = pd.read_csv(io.StringIO(self.printed(self.folder / "run", member)))
        if self.flags:
            assert list(predictions) == list(expected["prediction"])
            np.testing.assert_allclose(probabilities, expected.iloc[:, 1:], atol=1e-5, rtol=0)
        else:
            np.testing.assert_allclose(np.array(predictions, float), expected["prediction"], atol=1e-5, rtol=0)


@pytest.fixture(
    scope="module", params=[(search, target) for search in SEARCHES for target in ["label", "amount"]], ids=str
)
def run(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Run:
    (search, target), folder, rows = request.param, tmp_path_factory.mktemp("export"), awkward(200, 1)
    awkward(600, 0).drop(columns="amount" if target == "label" else "label").to_csv(folder / "t.csv", index=False)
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
        path = run.export(member, "model.onnx")
        onnx.checker.check_model(path, full_check=True)
        session, feed = onnxruntime.InferenceSession(path), {}
        for column in session.get_inputs():
            assert column.shape == ["N", 1]
            cells = run.rows[column.name.removesuffix("_")]
            texts = ["" if pd.isna(cell) else str(cell) for cell in cells]
            feed[column.name] = (cells.to_numpy("f4") if "float" in column.type else np.array(texts))[:, None]
        predictions, *probabilities = session.run(None, feed)
        run.check(member, predictions[:, 0], probabilities and probabilities[0])


def in_c(cell: Any, kind: str) -> str:
    if pd.isna(cell):
        return "NULL" if kind == "category" else "NAN"
    if kind == "date":
        return "my_model_date({}, {}, {}, {}, {}, {})".format(*cell.timetuple()[:6])
    return repr(cell) if kind == "number" else '"' + "".join(f"\\{byte:03o}" for byte in str(cell).encode()) + '"'


def test_c(run: Run) -> None:
    for member in run.members:
        assert run.export(member, "My model.h").read_bytes().isascii()
        features = json.loads(run.export(member, "one.json").read_text())["encoding"]["features"]
        columns = [[in_c(cell, *feature["kind"]) for cell in run.rows[feature["column"]]] for feature in features]
        rows = ",\n".join("{" + ", ".join(row) + "}" for row in zip(*columns, strict=True))
        classify = r"""float shares[my_model_CLASSES];
            my_model_classify(row, shares);
            printf("%s\t%.9g\t%.9g\t%.9g\n", my_model_predict(row), shares[0], shares[1], shares[2]);"""
        body = classify if run.flags else r'printf("%.17g\n", my_model_predict(row));'
        (run.folder / "main.c").write_text(f"""#include <stdio.h>
            #include "My model.h"
            #include "My model.h"
            int main(void) {{
                const my_model_row rows[] = {{{rows}}};
                for (int at = 0; at < my_model_COLUMNS; at++) puts(my_model_column(at));
                for (const my_model_row *row = rows; row < rows + {len(run.rows)}; row++) {{ {body} }}
            }}\n""")
        build = "gcc -std=c99 -pedantic -Wall -Wextra -Wconversion -Wshadow -Werror main.c -lm -o main"
        subprocess.run(build.split(), cwd=run.folder, check=True)
        lines = subprocess.check_output([run.folder / "main"], text=True).splitlines()
        assert lines[: len(features)] == [feature["column"] for feature in features]
        answers = np.array([line.split("\t") for line in lines[len(features) :]])
        run.check(member, answers[:, 0], answers[:, 1:].astype(float))


def test_onnx_takes_iso_dates_and_refuses_others(tmp_path: Path) -> None:
    awkward(300, 0)[["v1", "amount"]].to_csv(tmp_path / "t.csv", index=False)
    bohta("train", tmp_path / "t.csv", "--out", tmp_path / "run", *SEARCHES["tanh"])
    dates = ["2024-02-29", "2000-03-01T18:30", "1969-12-31T23:59:58.25Z", "1900-01-01 00:00:00"]
    pd.DataFrame({"v1": dates}).to_csv(tmp_path / "new.csv", index=False)
    run = Run(tmp_path, pd.DataFrame(), [], [0])
    session = onnxruntime.InferenceSession(run.export(0, "model.onnx"))
    run.check(0, session.run(None, {"v1": np.array(dates)[:, None]})[0][:, 0], None)
    for date in ["05-03-2024", "2024-03-05T18:00+05:30"]:
        with pytest.raises(Exception, match="Cast"):
            session.run(None, {"v1": np.array([[date]])})
