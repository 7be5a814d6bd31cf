"""Predicting one row and a million on one core, against onnxruntime on the exported model."""

import shutil
import subprocess
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np

from .measure import Mismatch, Sample, against, in_turns, print_table, ratios, seconds
from .process import Peer, run_program
from .settings import ROOT, Settings, scratch

TABLES = ["concrete", "penguins", "breast-cancer"]
CALLERS = {"Rust": "Rust", "columns": "Python, a dict of arrays", "frame": "Python, a pandas frame"}
# onnxruntime is fastest on chunks that stay in cache.
CHUNKS = {1: [1], 1_000_000: [4096, 32768, 262_144]}
TURN_SECONDS, TARGET = 0.05, 2


def unpack_wheel(settings: Settings, folder: Path) -> None:
    if "wheel" not in settings.ready:
        build = ["maturin", "build", "--release", "--locked", "--compatibility", "linux", "--out", str(folder)]
        subprocess.run(build, cwd=ROOT, check=True)
    shutil.unpack_archive(settings.ready.get("wheel") or next(folder.glob("*.whl")), folder, "zip")


def compare(settings: Settings, peer: Peer, folder: Path, caller: str, rows: int) -> list[object]:
    def in_python(*arguments: object) -> Callable[[int], Sample]:
        work = peer.prepare("predict_sides:prepare", *arguments)
        return lambda _: work(least_seconds=TURN_SECONDS)

    def in_rust(_: int) -> Sample:
        printed = run_program(settings, "predict", [folder / "model.json", folder, rows, TURN_SECONDS]).result
        return Sample(float(printed), None)

    forms = {chunk: in_python("onnxruntime", caller, rows, chunk) for chunk in CHUNKS[rows]}
    chunk = min(forms, key=lambda chunk: forms[chunk](0).seconds)
    ours = in_rust if caller == "Rust" else in_python("bohta", caller, rows)
    samples = in_turns({"bohta": ours, "peer": forms[chunk]}, settings.repeats)

    theirs = peer.call("predict_sides:answers", "onnxruntime", caller, rows, chunk)
    if caller == "Rust":
        own = np.fromfile(folder / "answers.f64")
    else:
        own = peer.call("predict_sides:answers", "bohta", caller, rows)
    # Single precision errs in proportion to the largest value. No class may differ.
    if own.shape != theirs.shape or not np.abs(own - theirs).max() <= 1e-5 * max(1, np.abs(theirs).max()):
        raise Mismatch(f"the answers for {rows} rows from {CALLERS[caller]} differ")
    times = [seconds(found) for found in samples.values()]
    cells = [f"{1e6 * time:.2f} µs" if rows == 1 else f"{1e3 * time:.1f} ms" for time in times]
    return [CALLERS[caller], f"{rows:,}", *cells, chunk, *against(ratios(samples["peer"], samples["bohta"]), TARGET)]


def run(settings: Settings) -> None:
    """A case is a built-in table. Its model is the one that the default scenario recommends."""

    def rows(package: Path, tables: list[str]) -> Iterator[list[object]]:
        for table in tables:
            with Peer(settings) as peer, scratch() as folder:
                columns, parameters = peer.call("predict_sides:load", package, table, folder)
                for caller, count in product(CALLERS, CHUNKS):
                    model = f"{table}: {columns} columns, {parameters} parameters"
                    yield [model, *compare(settings, peer, folder, caller, count)]

    tables = settings.chosen(TABLES)
    settings.program("predict")
    with scratch() as package:
        unpack_wheel(settings, package)
        header = ["Model", "From", "Rows", "bohta", "onnxruntime", "Its chunk", "Times faster", "Target"]
        print_table("Predicting on one core, widest instructions", header, rows(package, tables))
