"""Error against linked bytes beside emlearn, what integers cost, and five columns beside a random forest.

    apt-get install gcc-arm-none-eabi libnewlib-arm-none-eabi
    pip install emlearn jinja2 pandas scikit-learn setuptools
    python benches/small.py MANIFEST... --tables CODE...

A third of each table is held out. The error is that of what `NAME_answer` gives: the RMSE, or 1 − macro F1.
bohta's bytes are the figure that it states, which the linked program never passes.
"""

import argparse
import io
import json
import pickle
import subprocess
import warnings
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from manifest import Table, add_program, print_header, print_row, read_manifest
from small_peers import Peers, Sized
from threadpoolctl import threadpool_limits

LIMITS = [1024, 2048, 8192, 32_768]
COLUMNS = 5


@dataclass(frozen=True)
class Result:
    code: str
    # At each limit: the best member, and the name and result of the peer that did best on the test rows.
    own: list[Sized]
    peers: list[tuple[str, Sized]]
    # Of every front.
    members: list[Sized]
    # The RMSE or log loss in integers over that in floats: at each limit, and for the chosen member on few columns.
    costs: list[float]
    # Of bohta and of the forest, unless the table has no more columns than that.
    few_columns: tuple[float, float] | None


def split(table: Table) -> Peers:
    rows = pd.read_csv(table.path, keep_default_na=False, na_values=[""]).drop(columns=list(table.left_out))
    rows = rows[rows[table.target].notna()]
    rows = rows.take(np.random.RandomState(0).permutation(len(rows)))
    is_regression = table.task == "regression"
    if not is_regression:
        rows = rows.astype({table.target: str})
    unseen = rows.groupby(np.zeros(len(rows)) if is_regression else rows[table.target]).cumcount() % 3 == 0
    return Peers(rows[~unseen], rows[unseen], table.target, is_regression)


@dataclass
class Bohta:
    program: Path
    folder: Path
    table: Table
    rows: Peers

    def call(self, *words: object) -> str:
        command = [str(word) for word in [self.program, *words]]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, check=True).stdout

    def train(self, run: str, *flags: object) -> dict[str, Any]:
        self.rows.known.to_csv(self.folder / "known.csv", index=False)
        self.rows.unseen.to_csv(self.folder / "unseen.csv", index=False)
        roles = ["--target", self.table.target, "--task", self.table.task, "--test", "unseen.csv"]
        return dict(json.loads(self.call("train", "known.csv", *roles, "--threads", 1, "--out", run, "--json", *flags)))

    def sized(self, member: dict[str, Any]) -> Sized:
        return Sized(
            member["bytes"], member["test_mse"] ** 0.5 if self.rows.is_regression else 1 - member["test_score"]
        )

    def loss(self, run: str, member: str, precision: str) -> float:
        self.call("export", run, "--member", member, "--precision", precision, "--out", "one.json")
        flags = [] if self.rows.is_regression else ["--probabilities"]
        answers = pd.read_csv(io.StringIO(self.call("predict", "one.json", "unseen.csv", *flags)))
        truth = self.rows.unseen[self.table.target]
        if self.rows.is_regression:
            return self.rows.error(truth, answers["prediction"])
        right = [answers[f"probability_{label}"].iloc[row] for row, label in enumerate(truth)]
        return float(-np.log(np.maximum(right, 1e-7)).mean())

    def cost(self, run: str, member: str) -> float:
        return self.loss(run, member, "int8") / self.loss(run, member, "float")


def measure(program: Path, table: Table, kept: Path) -> Result:
    rows = split(table)
    has_many = rows.known.shape[1] - 1 > COLUMNS
    path = kept / f"{table.code}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps((rows.tuned(LIMITS), rows.forest_on(COLUMNS) if has_many else None)))
    tuned, forest = pickle.loads(path.read_bytes())
    at_limits = [
        [(name, sizes[place]) for name, sizes in tuned.items() if sizes[place]] for place in range(len(LIMITS))
    ]
    peers = [min(found, key=lambda peer: peer[1].error) for found in at_limits]
    with TemporaryDirectory() as folder:
        bohta = Bohta(program, Path(folder), table, rows)
        runs = [bohta.train(f"run-{limit}", "--max-bytes", limit) for limit in LIMITS]
        few = bohta.train("few", "--max-columns", COLUMNS)
        costs = [*(bohta.cost(f"run-{limit}", "best") for limit in LIMITS), bohta.cost("few", "chosen")]
    few_columns = (bohta.sized(few["front"][few["best"]]).error, forest) if has_many else None
    own = [bohta.sized(run["front"][run["best"]]) for run in runs]
    members = [bohta.sized(member) for run in runs for member in run["front"]]
    return Result(table.code, own, peers, members, costs, few_columns)


def bytes_to_match(result: Result, peer: Sized) -> int | None:
    return min((member.bytes for member in result.members if member.error <= peer.error), default=None)


def conclude(results: list[Result]) -> None:
    print()
    print_header(["Limit", "Lower error", "Error ÷ the best peer's", "Bytes to match it ÷ its own", "Never matched"])
    shares = []
    for place, limit in enumerate(LIMITS):
        peers = [result.peers[place][1] for result in results]
        ratios = [result.own[place].error / peer.error for result, peer in zip(results, peers, strict=True)]
        matches = [bytes_to_match(result, peer) for result, peer in zip(results, peers, strict=True)]
        # A peer that is never matched counts as needing twice the largest limit.
        shares.append(
            geometric_mean((own or 2 * LIMITS[-1]) / peer.bytes for own, peer in zip(matches, peers, strict=True))
        )
        wins = f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}"
        print_row(
            [f"{limit // 1024} kB", wins, f"{geometric_mean(ratios):.3f}", f"{shares[-1]:.2f}", matches.count(None)]
        )
    print(f"\nBytes to match the best peer, over all limits: {geometric_mean(shares):.3f} of its own")
    for name, costs in [
        ("under --max-bytes", [cost for result in results for cost in result.costs[:-1]]),
        ("on export", [result.costs[-1] for result in results]),
    ]:
        print(f"Integers {name} cost {geometric_mean(costs) - 1:+.2%}, and at most {max(costs) - 1:+.2%}")
    ratios = [result.few_columns[0] / result.few_columns[1] for result in results if result.few_columns]
    wins = f"{sum(ratio < 1 for ratio in ratios)} of {len(ratios)}"
    print(f"On {COLUMNS} columns: lower error on {wins}, and {geometric_mean(ratios):.3f} of the forest's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifests", nargs="+", type=Path)
    parser.add_argument("--tables", nargs="+", metavar="CODE", required=True)
    parser.add_argument("--keep", type=Path, default=Path("target/small"), help="a folder for the peers' results")
    add_program(parser)
    options = parser.parse_args()
    options.keep.mkdir(parents=True, exist_ok=True)
    tables = {code: table for path in options.manifests for code, table in read_manifest(path).items()}
    warnings.simplefilter("ignore")
    threadpool_limits(1)

    print_header(["Table", *(f"{limit // 1024} kB" for limit in LIMITS), f"{COLUMNS} columns"])
    results = []
    for code in options.tables:
        result = measure(options.bohta, tables[code], options.keep)
        pairs = zip(result.own, result.peers, strict=True)
        cells = [f"{own.error:.4g}, {name} {peer.error:.4g}" for own, (name, peer) in pairs]
        print_row([code, *cells, "{:.4g}, forest {:.4g}".format(*result.few_columns) if result.few_columns else ""])
        results.append(result)
    conclude(results)


if __name__ == "__main__":
    main()
