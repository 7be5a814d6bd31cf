"""Time to accuracy of the auto scenario, under TabArena's protocol.

Each of three folds is predicted from the other two. The error is 1 - AUC for two classes, the log loss for more, and
the RMSE for a number. Means are geometric.

  peers     The default beside one default CatBoost and LightGBM, and how soon it reaches their errors
  longer    Longer runs, and the same with a part of the search changed, over the default's error
  threads   The speed-up on more threads, which must leave the digest as it is
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd
from manifest import Table, add_program, print_header, print_row, read_manifest
from projection import on_one_core, projected_seconds
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

FOLDS = 3
VARIANTS = {
    "portfolio": [],
    # Eight offspring cannot be shared equally among five, so these two have ten.
    "adaptive-shares": ["--set=population=10", "--set=portfolio.floor=0.1"],
    "equal-shares": ["--set=population=10", "--set=portfolio.floor=0.2"],
    "random-recipes": ["--set=portfolio.members=[random]"],
}
# A peer's error counts as not reached if this generation has not reached it.
LAST_GENERATION = 3


@dataclass(frozen=True)
class Result:
    error: float
    seconds: float


@dataclass(frozen=True)
class Run:
    best: float
    chosen: float
    parameters: int
    cpu_seconds: float
    wall_seconds: float
    digest: str


class Split:
    """One fold of a table, which it writes to `folder`."""

    def __init__(self, table: Table, fold: int, folder: Path, program: Path) -> None:
        rows = pd.read_csv(table.path, keep_default_na=False, na_values=[""]).drop(columns=list(table.left_out))
        rows = rows.take(np.random.RandomState(0).permutation(len(rows)))
        self.classes = rows[table.target].nunique() if table.task == "classification" else 0
        if self.classes:
            rows = rows.astype({table.target: str}).sort_values(table.target, kind="stable")
        is_held = np.arange(len(rows)) % FOLDS == fold
        self.known = rows[~is_held].sort_index()
        self.unseen = rows[is_held].sort_index()
        self.table = table
        self.program = program
        self.known_path = folder / f"{table.code}-{fold}-known.csv"
        self.unseen_path = folder / f"{table.code}-{fold}-unseen.csv"
        self.known.to_csv(self.known_path, index=False)
        self.unseen.drop(columns=table.target).to_csv(self.unseen_path, index=False)

    def error(self, answers: Any) -> float:
        truth = self.unseen[self.table.target]
        if not self.classes:
            return float(root_mean_squared_error(truth, answers))
        labels = sorted(set(self.known[self.table.target]))
        if self.classes == 2:
            return 1 - float(roc_auc_score(truth == labels[1], answers[:, 1]))
        return float(log_loss(truth, answers / answers.sum(axis=1, keepdims=True), labels=labels))

    def bohta(self, flags: Sequence[str] = (), threads: int = 1, projects: bool = False) -> Run:
        """The times are those of the whole process of training."""
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as printed:
            run = f"{folder}/run"
            roles = ["--target", self.table.target, "--task", self.table.task, "--test-fraction=0"]
            command = [str(self.program), "train", str(self.known_path), *roles, f"--threads={threads}", *flags]
            command += ["--out", run, "--json", "--quiet"]
            start = time.perf_counter()
            with subprocess.Popen(on_one_core(command) if projects else command, stdout=printed) as process:
                projected = projected_seconds(process.pid, threads) if projects else None
                usage = os.wait4(process.pid, 0)[2]
            wall_seconds = projected or time.perf_counter() - start
            printed.seek(0)
            summary = json.load(printed)
            return Run(
                wall_seconds=wall_seconds,
                cpu_seconds=usage.ru_utime + usage.ru_stime,
                best=self.error(self.answers(run, "best")),
                chosen=self.error(self.answers(run, "chosen")),
                parameters=summary["front"][summary["chosen"]]["parameters"],
                digest=summary["digest"],
            )

    def answers(self, run: str, member: str) -> Any:
        command = [str(self.program), "predict", run, str(self.unseen_path), "--member", member]
        command += ["--probabilities"] if self.classes else []
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            answers = pd.read_csv(process.stdout)
        if not self.classes:
            return answers["prediction"].to_numpy()
        return answers[[f"probability_{label}" for label in sorted(set(self.known[self.table.target]))]].to_numpy()

    def peer(self, model: Any, as_categories: Callable[[pd.Series], pd.Series]) -> Result:
        """The time is that of the fit alone."""
        inputs = pd.concat([self.known, self.unseen]).drop(columns=self.table.target)
        inputs.columns = [f"x{place}" for place in range(inputs.shape[1])]
        for column in inputs.select_dtypes(exclude=["number", "bool"]):
            inputs[column] = as_categories(inputs[column])
        start = time.process_time()
        model.fit(inputs[: len(self.known)], self.known[self.table.target].tolist())
        seconds = time.process_time() - start
        predict = model.predict_proba if self.classes else model.predict
        return Result(self.error(predict(inputs[len(self.known) :])), seconds)

    def catboost(self) -> Result:
        import catboost

        kind = catboost.CatBoostClassifier if self.classes else catboost.CatBoostRegressor
        inputs = self.known.drop(columns=self.table.target)
        words = [inputs.columns.get_loc(name) for name in inputs.select_dtypes(exclude=["number", "bool"])]
        model = kind(verbose=0, thread_count=1, allow_writing_files=False, cat_features=words)
        return self.peer(model, lambda column: column.fillna("").astype(object))

    def lightgbm(self) -> Result:
        import lightgbm

        kind = lightgbm.LGBMClassifier if self.classes else lightgbm.LGBMRegressor
        return self.peer(kind(verbose=-1, n_jobs=1), lambda column: column.astype("category"))


def mean(values: Iterable[float]) -> str:
    return f"{geometric_mean(values):.3f}"


def peers(splits: list[Split], _: argparse.Namespace) -> None:
    print_header(["Table", "Error over CatBoost's", "Time over CatBoost's", "Times sooner: CatBoost", "LightGBM"])
    rows = []
    for split in splits:
        rivals = [split.catboost(), split.lightgbm()]
        runs = [split.bohta(["--generations=0", "--set=policy.finish=ensemble"]), split.bohta()]
        for generations in range(2, LAST_GENERATION + 1):
            if min(run.best for run in runs) > min(rival.error for rival in rivals):
                runs.append(split.bohta([f"--generations={generations}", "--set=policy.finish=ensemble"]))
        sooner = [
            next((rival.seconds / run.cpu_seconds for run in runs if run.best <= rival.error), 0) for rival in rivals
        ]
        rows.append([runs[1].best / rivals[0].error, runs[1].cpu_seconds / rivals[0].seconds, *sooner])
        print_row([split.table.code, *(f"{value:.3f}" if value else "not reached" for value in rows[-1])])
    columns = [[value for value in column if value] for column in zip(*rows, strict=True)]
    print_row(["Mean", *(f"{mean(column)} on {len(column)}" if column else "" for column in columns)])


def longer(splits: list[Split], arguments: argparse.Namespace) -> None:
    def runs_on(split: Split) -> list[Run]:
        limit = f"--time={round(arguments.seconds_per_1000 * len(split.known))}ms"
        return [split.bohta(), *(split.bohta([limit, *VARIANTS[name]]) for name in arguments.variants)]

    print_header(["Table", *(f"{name}: `best`, `chosen`" for name in arguments.variants)])
    rows = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for split, (default, *runs) in zip(splits, pool.map(runs_on, splits), strict=True):
            rows.append([[run.best / default.best, run.chosen / default.best] for run in runs])
            print_row([split.table.code, *(f"{best:.3f}, {chosen:.3f}" for best, chosen in rows[-1])])
    print_row(["Mean", *(f"{mean(ratios[:, 0])}, {mean(ratios[:, 1])}" for ratios in np.swapaxes(rows, 0, 1))])


def threads(splits: list[Split], arguments: argparse.Namespace) -> None:
    flags = [f"--generations={arguments.generations}"] if arguments.generations else []
    flags += [f"--set={change}" for change in arguments.set]
    print_header(["Table", "Rows", "Seconds on one", *(f"Times faster on {count}" for count in arguments.threads)])
    rows = []
    for split in splits:
        one, *more = (split.bohta(flags, count, arguments.project) for count in [1, *arguments.threads])
        if any(run.digest != one.digest for run in more):
            raise SystemExit(f"{split.table.code}: the number of threads changed the result")
        rows.append([one.wall_seconds, *(one.wall_seconds / run.wall_seconds for run in more)])
        print_row([split.table.code, len(split.known), *(f"{value:.2f}" for value in rows[-1])])
    print_row(["Mean", "", *map(mean, zip(*rows, strict=True))])


def main() -> None:
    parts = {"peers": peers, "longer": longer, "threads": threads}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("manifest", type=Path)
    add_program(parser)
    parser.add_argument("--tables", nargs="+", metavar="NAME")
    parser.add_argument("--folds", nargs="+", type=int, default=[0], choices=range(FOLDS))
    parser.add_argument("--seconds-per-1000", type=float, default=10, help="longer: the time for each 1,000 rows")
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS), help="longer: which to run")
    parser.add_argument("--jobs", type=int, default=1, help="longer: runs at once, each on one thread")
    parser.add_argument("--threads", nargs="+", type=int, default=[2], help="threads: the counts to try")
    parser.add_argument("--generations", type=int, help="threads: a longer run than the default")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="threads: changes to the scenario")
    parser.add_argument("--project", action="store_true", help="threads: from a run on one core; see projection.py")
    arguments = parser.parse_args()
    tables = read_manifest(arguments.manifest.resolve())
    with tempfile.TemporaryDirectory() as folder:
        chosen = (tables[name] for name in arguments.tables or tables)
        splits = [Split(table, fold, Path(folder), arguments.bohta) for table in chosen for fold in arguments.folds]
        parts[arguments.part](splits, arguments)


if __name__ == "__main__":
    main()
