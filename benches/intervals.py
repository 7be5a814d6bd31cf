"""The coverage and width of 90% intervals, beside those of CatBoost's quantile models at the same coverage.

Usage: python benches/intervals.py BOHTA MANIFEST

MANIFEST is a CSV file with the columns name, file, task and target. A third of each regression is held out.
"""

import argparse
import io
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from numpy.typing import NDArray

COVERAGE = 0.9
MEMBERS = ("best", "chosen")


def printed(*command: object) -> str:
    return subprocess.run([str(part) for part in command], capture_output=True, text=True, check=True).stdout


def own_ends(bohta: str, known: pd.DataFrame, unseen: pd.DataFrame, target: str) -> dict[str, NDArray[Any]]:
    """For each member, the lower ends and the upper ends."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        known.to_csv(folder / "known.csv", index=False)
        unseen.to_csv(folder / "unseen.csv", index=False)
        roles = ["--target", target, "--task", "regression", "--test-fraction", 0]
        printed(bohta, "train", folder / "known.csv", *roles, "--threads", 1, "--json", "--out", folder / "run")
        predict = [bohta, "predict", folder / "run", folder / "unseen.csv", "--interval", COVERAGE]
        answers = {member: pd.read_csv(io.StringIO(printed(*predict, "--member", member))) for member in MEMBERS}
    return {member: table[["lower", "upper"]].to_numpy().T for member, table in answers.items()}


def catboost_ends(known: pd.DataFrame, unseen: pd.DataFrame, target: str) -> list[NDArray[Any]]:
    inputs = known.drop(columns=target)
    words = list(inputs.select_dtypes(exclude=["number", "bool"]))
    as_objects = dict.fromkeys(words, object)
    ends = []
    for quantile in ((1 - COVERAGE) / 2, (1 + COVERAGE) / 2):
        settings = {"one_hot_max_size": 12, "thread_count": 1, "verbose": 0, "allow_writing_files": False}
        model = CatBoostRegressor(loss_function=f"Quantile:alpha={quantile}", **settings)
        model.fit(inputs.astype(as_objects), known[target], cat_features=words)
        ends.append(model.predict(unseen[inputs.columns].astype(as_objects)))
    return ends


def compare(bohta: str, table: pd.DataFrame, target: str) -> dict[str, float]:
    held = np.random.RandomState(0).permutation(len(table))[::3]
    known = table.drop(index=held)
    unseen = table.loc[np.sort(held)]
    truth = unseen[target].to_numpy()
    their_lower, their_upper = catboost_ends(known, unseen, target)
    misses = np.maximum(their_lower - truth, truth - their_upper)
    figures = {"CatBoost coverage": np.mean(misses <= 0), "CatBoost width": np.mean(their_upper - their_lower)}
    for member, (lower, upper) in own_ends(bohta, known, unseen, target).items():
        coverage = np.mean((lower <= truth) & (truth <= upper))
        # CatBoost's intervals are widened, with the test rows' help, until they cover exactly as many.
        their_width = np.mean(np.maximum(their_upper - their_lower + 2 * np.quantile(misses, coverage), 0))
        width = np.mean(upper - lower)
        figures |= {f"{member} coverage": coverage, f"{member} width": width, f"{member} ratio": width / their_width}
    return {name: float(figure) for name, figure in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bohta")
    parser.add_argument("manifest", type=Path)
    arguments = parser.parse_args()
    results = {}
    for task in pd.read_csv(arguments.manifest).query("task == 'regression'").to_dict("records"):
        table = pd.read_csv(arguments.manifest.parent / task["file"])
        results[task["name"]] = compare(arguments.bohta, table, task["target"])
    print(pd.DataFrame(results).T.round(3).to_string())


if __name__ == "__main__":
    main()
