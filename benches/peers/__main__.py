"""Runs bohta and its peers in turn on the same work and the same cores, and prints how many times faster bohta is.

Each part fails unless both sides computed the same thing. A ratio is the median over the repeats, with the least and
the greatest in brackets. It needs Linux. PEERS_VENV names another place for the virtual environment.
"""

import argparse
import importlib
import os
import sys
from pathlib import Path

from manifest import read_manifest

from .measure import Mismatch
from .settings import Settings

# Each part is a function of the settings, as module:function. Only the chosen ones are imported.
PARTS = {
    "scoring": "scoring:run",
    "pso": "pso:run",
    "search": "search:run",
    "predict": "predict:run",
    "kernel": "own:kernel",
    "gpu": "gpu:run",
    "cores": "own:cores",
}


def parse() -> tuple[list[str], Settings]:
    parser = argparse.ArgumentParser(
        "benches/peers/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all but gpu)")
    parser.add_argument("--manifest", type=Path, help="lists the tables that are not built in: see benches/manifest.py")
    parser.add_argument("--cases", nargs="+", default=[], metavar="CASE", help="only these, of a single part")
    parser.add_argument("--repeats", type=int, default=5, help="turns for each side (default: 5)")
    parser.add_argument("--simd", choices=["avx2"], help="hold both sides to these instructions (default: the widest)")
    parser.add_argument("--bohta", type=Path, help="a ready program (default: build it)")
    parser.add_argument("--scorer", type=Path, help="a ready build of the score benchmark (default: build it)")
    parser.add_argument("--predictor", type=Path, help="a ready build of the predict benchmark (default: build it)")
    parser.add_argument("--wheel", type=Path, help="a ready wheel (default: build it)")
    given = parser.parse_args()
    ready = {"bohta": given.bohta, "score": given.scorer, "predict": given.predictor, "wheel": given.wheel}
    if unknown := [part for part in given.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]}; choose from {', '.join(PARTS)}")
    if given.cases and len(given.parts) != 1:
        parser.error("--cases needs exactly one part")
    if given.repeats < 1:
        parser.error("--repeats must be 1 or more")
    for path in (given.manifest, *ready.values()):
        if path and not path.is_file():
            parser.error(f"there is no file {path}")
    return given.parts or [part for part in PARTS if part != "gpu"], Settings(
        tables=read_manifest(given.manifest.resolve()) if given.manifest else {},
        cases=given.cases,
        repeats=given.repeats,
        simd=given.simd,
        cores=sorted(os.sched_getaffinity(0)),
        ready={name: path.resolve() for name, path in ready.items() if path},
        features="gpu" if "gpu" in given.parts else "",
    )


def main() -> None:
    parts, settings = parse()
    for part in parts:
        module, function = PARTS[part].split(":")
        try:
            getattr(importlib.import_module(f"peers.{module}"), function)(settings)
        except Mismatch as mismatch:
            sys.exit(f"{part}: not the same work: {mismatch}")


if __name__ == "__main__":
    main()
