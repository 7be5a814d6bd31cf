"""What a study and its comparison cost, and whether `bohta tune` beats random search.

`speed` needs two idle cores. `tuning` takes some minutes, and its result does not depend on the machine.
"""

import argparse
import csv
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from manifest import add_program, print_header, print_row

BUILT_IN = '["iris", "wine", "breast-cancer", "penguins", "concrete"]'
TUNED = {
    "concrete": "--scenario pso --evaluations 2000",
    "penguins": "--scenario firefly --evaluations 400",
    "wine": "--scenario sgd --generations 5",
}


def run(bohta: Path, *words: object) -> tuple[float, bytes]:
    start = time.perf_counter()
    printed = subprocess.run([bohta, *map(str, words)], stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - start, printed


def study(bohta: Path, folder: Path, plan: str, *flags: object) -> tuple[float, Path, list[dict[str, str]]]:
    """Its seconds, its folder and its results."""
    home = Path(tempfile.mkdtemp(dir=folder))
    (home / "plan.toml").write_text(plan)
    seconds = run(bohta, "study", home / "plan.toml", "--out", home / "out", "--quiet", *flags)[0]
    with (home / "out/results.csv").open(newline="") as file:
        return seconds, home / "out", list(csv.DictReader(file))


def invented_study(bohta: Path, folder: Path) -> Path:
    """100 tables, 10 methods and 100 seeds, whose records are one real run's with random scores."""
    tables = ", ".join(f'{{name = "t{n}", file = "iris", set.population = {30 + n}}}' for n in range(100))
    methods = f'[{{scenario = "bohta", grid.portfolio.floor = {[n / 100 for n in range(10)]}}}]'
    plan = f"seeds = 100\ntables = [{tables}]\nmethods = {methods}\nbudget.generations = 30"
    _, out, rows = study(bohta, folder, plan, "--shard", "1/100000")
    (path,) = (out / "records").iterdir()
    real, draw = json.loads(path.read_text())[1]["done"], random.Random(0).random
    records = ([int(row["run"][1:], 16), {"done": real | {"score": draw()}}] for row in rows)
    path.write_text("".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records))
    run(bohta, "study", out.parent / "plan.toml", "--out", out, "--quiet")
    return out


def speed(bohta: Path, folder: Path) -> None:
    print_header(["What", "Measured", "Target"])
    plan = f'seeds = 16\ntables = {BUILT_IN}\nmethods = ["bohta", "nsde", "pso"]\nbudget.evaluations = 4000'
    ratios = [
        study(bohta, folder, plan, "--threads", 1)[0] / study(bohta, folder, plan, "--threads", 2)[0] for _ in "abc"
    ]
    print_row(["Two cores against one", f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})", "1.9"])

    plan = f'seeds = 100\ntables = {BUILT_IN}\nmethods = ["bohta", "adam"]\nbudget.generations = 1'
    seconds, _, rows = study(bohta, folder, plan, "--threads", 1)
    outside = (seconds - sum(float(row["seconds"]) for row in rows)) / len(rows)
    print_row(["Time outside the search, for each run", f"{1000 * outside:.2f} ms", "5 ms"])

    out = invented_study(bohta, folder)
    for name, results in [("folder", out), ("CSV", out / "results.csv")]:
        seconds = median(run(bohta, "compare", results, "--json")[0] for _ in "abc")
        print_row([f"compare on a {name} of 100,000 results", f"{seconds:.2f} s", "1 s"])


def tuning(bohta: Path, folder: Path) -> None:
    print_header(["Table", "Flags", "As given", "Random search", "Model", "Seeds won", "Seeds lost"])
    for table, flags in TUNED.items():
        errors = []
        for seed in range(20):
            words = ["tune", table, *flags.split(), "--seed", seed, "--out", folder / "tuned.toml", "--json", "--quiet"]
            blind, guided = (json.loads(run(bohta, *words, *more)[1]) for more in (["--random"], []))
            errors.append([blind["trials"][0]["error"], *(of["trials"][of["best"]]["error"] for of in (blind, guided))])
        means = [f"{sum(column) / len(column):.5f}" for column in zip(*errors, strict=True)]
        print_row(
            [table, flags, *means, sum(row[2] < row[1] for row in errors), sum(row[2] > row[1] for row in errors)]
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["speed", "tuning"])
    add_program(parser)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (speed if arguments.part == "speed" else tuning)(arguments.bohta, Path(folder))


if __name__ == "__main__":
    main()
