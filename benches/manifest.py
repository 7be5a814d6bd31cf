"""The tables that a manifest lists, and one run of the bohta program on them.

A manifest is a CSV with the columns code (or name), file, task and target. Its optional columns ignore and leaks name
columns to leave out, separated by spaces. Each file is relative to the manifest.
"""

import argparse
import csv
import json
import resource
import subprocess
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Table:
    code: str
    path: Path
    task: str
    target: str
    left_out: tuple[str, ...]


def add_program(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bohta", type=lambda text: Path(text).resolve(), default="target/release/bohta")


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path)
    add_program(parser)
    parser.add_argument("--tables", nargs="+", metavar="CODE")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2, 3, 4])
    return parser


def read_manifest(path: Path) -> dict[str, Table]:
    with path.open(newline="") as file:
        tables = [
            Table(
                row.get("code") or row["name"],
                path.parent / row["file"],
                row["task"],
                row["target"],
                (*row.get("ignore", "").split(), *row.get("leaks", "").split()),
            )
            for row in csv.DictReader(file)
        ]
    return {table.code: table for table in tables}


def child_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def train(
    bohta: Path, table: Table, scenario: str, settings: Mapping[str, object], seed: int, flags: Sequence[object] = ()
) -> dict[str, Any]:
    """The summary of a run on one thread, with the CPU time of the whole process as `cpu_seconds`."""
    command = [bohta, "train", table.path, "--target", table.target, "--task", table.task, "--scenario", scenario]
    command += [f"--ignore={column}" for column in table.left_out]
    command += [f"--set={key}={value}" for key, value in settings.items()]
    with tempfile.TemporaryDirectory() as folder:
        rest = ["--seed", seed, "--threads", 1, "--out", Path(folder) / "run", "--json", "--quiet", *flags]
        start = child_seconds()
        printed = subprocess.run([str(word) for word in command + rest], stdout=subprocess.PIPE, check=True).stdout
        return {**json.loads(printed), "cpu_seconds": child_seconds() - start}


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(names: Sequence[str]) -> None:
    print_row(names)
    print_row("---" for _ in names)
