"""What the command line asked for, and the programs and tables that follow from it."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from manifest import Table

ROOT = Path(__file__).resolve().parents[2]
# Not the system's temporary folder, which may be in memory and so make the journal free.
WORK = ROOT / "target" / "peers"


@dataclass
class Settings:
    # By their codes. Empty without a manifest.
    tables: dict[str, Table]
    cases: list[str]
    repeats: int
    simd: str | None
    # All that may be used. Work on n cores takes the last n, since the first serves most interrupts.
    cores: list[int]
    ready: dict[str, Path]
    # Of the crate, as cargo takes them.
    features: str

    def program(self, name: str) -> Path:
        """A release build of `bohta`, or of the benchmark with this name."""
        if name not in self.ready:
            command = ["cargo", "build", "--release", "--locked", "--message-format=json-render-diagnostics"]
            command += ["--bin" if name == "bohta" else "--bench", name, f"--features={self.features}"]
            lines = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout.splitlines()
            built = [message for message in map(json.loads, lines) if message.get("executable")]
            self.ready[name] = next(Path(one["executable"]) for one in built if one["target"]["name"] == name)
        return self.ready[name]

    def chosen(self, cases: Iterable[str]) -> list[str]:
        cases = list(cases)
        if unknown := [case for case in self.cases if case not in cases]:
            print(f"there is no case {unknown[0]}; choose from {', '.join(cases)}", file=sys.stderr)
            sys.exit(2)
        return self.cases or cases

    def table(self, code: str, built_in: str | None = None) -> list[str] | None:
        """The arguments that give `bohta train` a table, or nothing if neither the manifest nor the program has it."""
        if table := self.tables.get(code):
            ignored = [f"--ignore={column}" for column in table.left_out]
            return [str(table.path), "--target", table.target, "--task", table.task, *ignored]
        return [built_in] if built_in else None


@contextmanager
def scratch() -> Iterator[Path]:
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        yield Path(folder)
