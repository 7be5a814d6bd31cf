"""Repeat Table 2 of the continuation paper, and measure the time that continuation saves.

Variants:
  paper        the paper's settings for the table (its Table 1), on all rows
  paper-cont   its settings with continuation
  default      the built-in scenario, with only the paper's hidden layer set
  default-cont the same, with the paper's k and beta
  adaptive     the same, with the adaptive schedule

The error is the test mean squared error with the target scaled to [0, 1], or 1 - macro F1 for classes.
Savings are in CPU time of the whole process, against `paper` or `default`.
"""

import csv
import random
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean

from manifest import Table, argument_parser, print_header, print_row, read_manifest, train

HIDDEN = {"CCS": 17, "WQ": 14, "CCPP": 14, "BKS": 45, "PLN": 45, "PKG": 45}
FOLDED = ("CCS", "WQ", "CCPP")
FOLDS = 4
KEYS = {
    "sgd": ("rate", "momentum"),
    "pso": ("global_pull", "personal_pull", "inertia", "inertia_floor"),
    "firefly": ("attraction", "absorption", "step"),
    "cuckoo": ("step", "discovery"),
}
# From Tables 1 and 2: the test error, and then the values of KEYS.
STANDARD = {
    ("CCS", "sgd"): (4.34e-2, 0.128, 0.162),
    ("WQ", "sgd"): (2.24e-2, 0.782, 0.061),
    ("CCPP", "sgd"): (5.12e-2, 0.037, 0.025),
    ("BKS", "sgd"): (1.49e-2, 0.032, 0.047),
    ("PLN", "sgd"): (8.68e-3, 0.571, 0.067),
    ("PKG", "sgd"): (8.37e-3, 0.041, 0.371),
    ("CCS", "pso"): (1.00e-2, 0.945, 0.372, 1.252, 0.763),
    ("WQ", "pso"): (1.61e-2, 0.942, 0.370, 1.254, 0.758),
    ("CCPP", "pso"): (3.13e-3, 0.931, 0.359, 1.248, 0.763),
    ("BKS", "pso"): (3.09e-3, 0.917, 0.794, 0.740, 0.888),
    ("PLN", "pso"): (7.82e-3, 0.939, 0.902, 0.994, 0.600),
    ("PKG", "pso"): (6.52e-3, 0.218, 0.897, 0.723, 0.605),
    ("CCS", "firefly"): (9.62e-3, 0.931, 2.54e-4, 0.601),
    ("WQ", "firefly"): (1.68e-2, 0.939, 2.56e-4, 0.594),
    ("CCPP", "firefly"): (3.21e-3, 0.911, 9.83e-4, 0.258),
    ("BKS", "firefly"): (3.82e-2, 0.934, 0.573, 0.145),
    ("PLN", "firefly"): (1.56e-2, 0.156, 0.080, 0.568),
    ("PKG", "firefly"): (2.37e-2, 0.844, 0.945, 0.478),
    ("CCS", "cuckoo"): (1.20e-2, 0.176, 0.512),
    ("WQ", "cuckoo"): (1.67e-2, 0.682, 0.766),
    ("CCPP", "cuckoo"): (3.23e-3, 0.987, 0.973),
    ("BKS", "cuckoo"): (2.40e-2, 0.869, 0.686),
    ("PLN", "cuckoo"): (1.24e-2, 0.375, 0.992),
    ("PKG", "cuckoo"): (1.58e-2, 0.121, 0.079),
}
# The same with continuation, followed by beta and k.
CONTINUED = {
    ("CCS", "pso"): (8.50e-3, 0.911, 0.522, 1.063, 0.802, 0.217, 4),
    ("WQ", "pso"): (1.60e-2, 0.760, 0.883, 0.940, 0.784, 0.198, 4),
    ("CCPP", "pso"): (3.13e-3, 0.648, 0.718, 1.073, 0.827, 0.464, 2),
    ("BKS", "pso"): (2.65e-3, 0.646, 0.911, 0.623, 0.820, 0.067, 9),
    ("PLN", "pso"): (7.97e-3, 0.724, 0.814, 0.632, 0.922, 0.063, 5),
    ("PKG", "pso"): (6.52e-3, 0.292, 0.966, 0.722, 0.755, 0.043, 9),
    ("CCS", "firefly"): (9.79e-3, 0.890, 8.33e-4, 0.264, 0.130, 6),
    ("WQ", "firefly"): (1.69e-2, 0.752, 6.91e-4, 0.067, 0.431, 2),
    ("CCPP", "firefly"): (3.21e-3, 0.977, 1.13e-2, 0.081, 0.048, 9),
    ("BKS", "firefly"): (3.80e-2, 0.022, 0.552, 0.591, 0.056, 6),
    ("PLN", "firefly"): (1.61e-2, 0.072, 0.723, 0.790, 0.067, 9),
    ("PKG", "firefly"): (2.23e-2, 0.385, 0.860, 0.300, 0.055, 8),
    ("CCS", "cuckoo"): (1.16e-2, 0.063, 0.727, 0.145, 5),
    ("WQ", "cuckoo"): (1.65e-2, 0.221, 0.974, 0.433, 2),
    ("CCPP", "cuckoo"): (3.23e-3, 0.063, 0.727, 0.075, 8),
    ("BKS", "cuckoo"): (2.38e-2, 0.552, 0.376, 0.039, 7),
    ("PLN", "cuckoo"): (1.21e-2, 0.303, 0.443, 0.016, 7),
    ("PKG", "cuckoo"): (1.60e-2, 0.983, 0.745, 0.066, 8),
}
# Each variant, and the one that it saves time against.
VARIANTS = {"paper": None, "paper-cont": "paper", "default": None, "default-cont": "default", "adaptive": "default"}
# The paper's SGD runs on the same network as its swarms. It gets 10,000 epochs there, and 1,000 here.
PAPER_SGD: dict[str, object] = {
    "network.activation": "sigmoid",
    "network.output": "sigmoid",
    "network.start": "uniform",
    "data.scaling": "range",
    "sgd.batch": 40,
    "sgd.l2": 0,
    "sgd.final_rate": 1,
    "stop": "{generations=1000}",
}


@dataclass(frozen=True)
class Outcome:
    error: float
    cpu_seconds: float
    rows_scored: int
    predicted_saving: float | None


def published(code: str, method: str, variant: str) -> tuple[float, ...] | None:
    return (CONTINUED if variant.endswith("-cont") else STANDARD).get((code, method))


def settings_of(code: str, method: str, variant: str) -> dict[str, object] | None:
    """Nothing where the paper has no such column."""
    settings: dict[str, object] = {"network.hidden": [HIDDEN.get(code, 14)]}
    if variant == "adaptive":
        settings["continuation.growth"] = "adaptive"
    elif variant != "default":
        if (row := published(code, method, variant)) is None:
            return None
        if variant.endswith("-cont"):
            settings |= {"continuation.fraction": row[-2], "continuation.stages": row[-1]}
        if variant.startswith("paper"):
            settings |= {f"{method}.{key}": value for key, value in zip(KEYS[method], row[1:], strict=False)}
            settings |= {"data.validation": 0} if code in FOLDED else {"population": 200}
            settings |= PAPER_SGD | {"population": 1} if method == "sgd" else {}
    return settings


def splits(table: Table, seed: int) -> Iterator[tuple[Table, list[object]]]:
    """The table to train on and the flags that name its test rows: four folds, or bohta's own 60/20/20."""
    if table.code not in FOLDED:
        yield table, []
        return
    header, *rows = table.path.read_text().splitlines()
    random.Random(seed).shuffle(rows)
    with tempfile.TemporaryDirectory() as folder:
        known, unseen = Path(folder) / "known.csv", Path(folder) / "unseen.csv"
        for fold in range(FOLDS):
            known.write_text("\n".join([header, *(row for place, row in enumerate(rows) if place % FOLDS != fold)]))
            unseen.write_text("\n".join([header, *rows[fold::FOLDS]]))
            yield replace(table, path=known), ["--test", unseen]


def target_span(table: Table) -> float:
    with table.path.open(newline="") as file:
        targets = [float(row[table.target]) for row in csv.DictReader(file) if row[table.target]]
    return max(targets) - min(targets)


def measure(bohta: Path, table: Table, method: str, variants: list[str], seeds: list[int]) -> dict[str, list[Outcome]]:
    """Variants take turns on each split, so that a change in the machine's speed falls on all alike."""
    span = target_span(table) if table.task == "regression" else None
    outcomes: dict[str, list[Outcome]] = {}
    for seed in seeds:
        for part, flags in splits(table, seed):
            for variant in variants:
                if (settings := settings_of(table.code, method, variant)) is not None:
                    summary = train(bohta, part, method, settings, seed, flags)
                    best = summary["front"][summary["best"]]
                    error = 1 - best["test_score"] if span is None else best["test_mse"] / span**2
                    predicted = (summary["continuation"] or {}).get("predicted_saving")
                    outcome = Outcome(error, summary["cpu_seconds"], summary["rows_scored"], predicted)
                    outcomes.setdefault(variant, []).append(outcome)
    return outcomes


def against(own: list[Outcome], full: list[Outcome]) -> list[str]:
    predicted = own[0].predicted_saving
    return [
        f"{sum(run.error for run in own) / sum(run.error for run in full) - 1:+.1%}",
        f"{1 - sum(run.cpu_seconds for run in own) / sum(run.cpu_seconds for run in full):.1%}",
        f"{1 - sum(run.rows_scored for run in own) / sum(run.rows_scored for run in full):.1%}",
        "" if predicted is None else f"{predicted:.1%}",
    ]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--methods", nargs="+", default=["pso", "firefly", "cuckoo"])
    parser.add_argument("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    arguments = parser.parse_args()
    tables = read_manifest(arguments.manifest)

    names = ["Table", "Method", "Variant", "Runs", "Error", "Paper", "Against the paper", "CPU s"]
    print_header([*names, "Against all rows", "Time saved", "Work saved", "Eq. 5"])
    for code in arguments.tables or FOLDED:
        for method in arguments.methods:
            outcomes = measure(arguments.bohta, tables[code], method, arguments.variants, arguments.seeds)
            for variant, runs in outcomes.items():
                error, paper = mean(run.error for run in runs), published(code, method, variant)
                cells = [code, method, variant, str(len(runs)), f"{error:.2e}"]
                cells += [f"{paper[0]:.2e}", f"{error / paper[0] - 1:+.1%}"] if paper else ["", ""]
                cells.append(f"{mean(run.cpu_seconds for run in runs):.2f}")
                full = outcomes.get(VARIANTS[variant] or "")
                print_row(cells + (against(runs, full) if full else [""] * 4))


if __name__ == "__main__":
    main()
