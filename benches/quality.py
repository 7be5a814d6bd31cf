"""Score the auto scenario beside its peers, by macro F1 and R².

Each seed shuffles a table and holds out every fifth row of each class. No learner sees those rows' targets, and all
weigh classes by the inverse square root of their share. Scores are means, and sizes and times geometric means.
"""

import io
import json
import math
import statistics
import subprocess
import tempfile
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from manifest import Table, argument_parser, child_seconds, print_header, print_row, read_manifest
from quality_peers import PEERS, Problem, parameters_of, score
from threadpoolctl import threadpool_limits


@dataclass(frozen=True)
class Result:
    learner: str
    score: float
    parameters: int | None
    seconds: float


def hold_out(table: Table, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = pd.read_csv(table.path, keep_default_na=False, na_values=[""]).drop(columns=list(table.left_out))
    rows = rows[rows[table.target].notna()]
    rows = rows.take(np.random.RandomState(seed).permutation(len(rows)))
    if table.task == "classification":
        rows = rows.astype({table.target: str})
    strata = rows[table.target] if table.task == "classification" else np.zeros(len(rows))
    unseen = (rows.groupby(strata).cumcount() + 1) % 5 == 0
    return rows[~unseen], rows[unseen]


class Bohta:
    """The program on one split, whose files it keeps in `folder`."""

    def __init__(self, program: Path, folder: Path, table: Table, seed: int) -> None:
        self.program, self.folder, self.table, self.seed = program, folder, table, seed
        self.known, self.unseen = hold_out(table, seed)
        self.known.to_csv(folder / "known.csv", index=False)
        self.unseen.drop(columns=table.target).to_csv(folder / "unseen.csv", index=False)

    def call(self, *words: object) -> bytes:
        command = [str(word) for word in (self.program, *words)]
        return subprocess.run(command, cwd=self.folder, capture_output=True, check=True).stdout

    def run(self, name: str) -> Iterator[Result]:
        roles = ("--target", self.table.target, "--task", self.table.task, "--test-fraction", 0)
        start = child_seconds()
        printed = self.call("train", "known.csv", *roles, "--seed", self.seed, "--threads=1", "--out", name, "--json")
        summary, seconds = json.loads(printed), child_seconds() - start
        for member in ("chosen", "best"):
            answers = io.BytesIO(self.call("predict", name, "unseen.csv", "--member", member))
            predicted = pd.read_csv(answers, dtype=str, keep_default_na=False)["prediction"].to_numpy()
            size = summary["front"][summary[member]]["parameters"]
            truth = self.unseen[self.table.target].to_numpy()
            yield Result(f"{name}, `{member}`", score(self.table.task, truth, predicted), size, seconds)


def run_peers(table: Table, known: pd.DataFrame, unseen: pd.DataFrame, seed: int) -> Iterator[Result]:
    problem = Problem(table.task, known, unseen, table.target, seed)
    for name, fit in PEERS.items():
        start = time.process_time()
        model = fit(problem)
        seconds = time.process_time() - start
        yield Result(name, problem.test(model), parameters_of(model), seconds)


def print_results(results: dict[str, list[tuple[Table, Result]]]) -> None:
    print_header(["", "Macro F1", "R²", "Parameters", "CPU seconds"])
    for learner, runs in results.items():
        by_task = [
            [run.score for table, run in runs if table.task == task] for task in ("classification", "regression")
        ]
        sizes = [run.parameters for _, run in runs if run.parameters]
        seconds = math.exp(statistics.fmean(math.log(max(run.seconds, 1e-3)) for _, run in runs))
        scores = [f"{statistics.fmean(scores):.3f}" if scores else "" for scores in by_task]
        print_row([learner, *scores, f"{statistics.geometric_mean(sizes):,.0f}" if sizes else "", f"{seconds:.2f}"])


def main() -> None:
    parser = argument_parser(__doc__)
    parser.set_defaults(seeds=[0, 1, 2])
    parser.add_argument("--skip", nargs="+", default=[], metavar="CODE")
    parser.add_argument("--peers", action="store_true", help="also train scikit-learn's models and CatBoost")
    arguments = parser.parse_args()
    tables = read_manifest(arguments.manifest.resolve())
    results: dict[str, list[tuple[Table, Result]]] = defaultdict(list)
    for table in (tables[code] for code in arguments.tables or tables if code not in arguments.skip):
        for seed in arguments.seeds:
            with tempfile.TemporaryDirectory() as folder:
                bohta = Bohta(arguments.bohta, Path(folder), table, seed)
                runs = list(bohta.run("auto"))
                if arguments.peers:
                    runs += run_peers(table, bohta.known, bohta.unseen, seed)
            for run in runs:
                results[run.learner].append((table, run))
    print_results(results)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
