"""How `bohta train` keeps to a time limit, answers Ctrl-C and shows life on a terminal, on a long and a wide table.

    pip install pandas
    python benches/clock.py

The target is a sum, a product, a wave and a step of five columns, with noise that leaves an R² of 0.966 to be had.
"""

import argparse
import json
import os
import pty
import select
import signal
import subprocess
import tempfile
import termios
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from manifest import add_program, print_header, print_row

SHAPES = [(400_000, 30), (2_000, 12_000)]
LIMIT_SECONDS = 6


@dataclass(frozen=True)
class Screen:
    """In seconds from the start."""

    writes: list[tuple[float, bytes]]
    end: float
    interrupted: float | None

    def longest_silence(self) -> float:
        return max(later - earlier for earlier, later in pairwise([0, *(when for when, _ in self.writes), self.end]))

    def first(self, word: bytes) -> float:
        return next(when for when, text in self.writes if word in text)


def write_table(path: Path, rows: int, columns: int) -> None:
    random = np.random.default_rng(rows)
    x = random.normal(size=(columns, rows))
    y = x[0] * x[1] + np.sin(2 * x[2]) + x[3] + 0.5 * (x[4] > 0.5) + 0.3 * random.normal(size=rows)
    pd.DataFrame(x.T).add_prefix("x").assign(y=y).round(3).to_csv(path, index=False)


def on_a_terminal(command: list[str], interrupt_after: float | None = None) -> Screen:
    reader, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (40, 120))
    start = time.perf_counter()
    writes = []
    interrupted = None
    with subprocess.Popen(command, stdout=terminal, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as process:
        while process.poll() is None:
            if interrupt_after and not interrupted and time.perf_counter() - start > interrupt_after:
                process.send_signal(signal.SIGINT)
                interrupted = time.perf_counter() - start
            if select.select([reader], [], [], 0.005)[0]:
                writes.append((time.perf_counter() - start, os.read(reader, 1 << 16)))
    os.close(reader)
    os.close(terminal)
    return Screen(writes, time.perf_counter() - start, interrupted)


def measure(program: Path, folder: Path) -> list[str]:
    train = [str(program), "train", str(folder / "table.csv")]
    limited = on_a_terminal([*train, f"--time={LIMIT_SECONDS}s", f"--out={folder}/limited"])
    status = subprocess.run([program, "status", folder / "limited", "--json"], capture_output=True, check=True)
    summary = json.loads(status.stdout)
    # By the time that the first run took, long networks are under way.
    stopped = on_a_terminal([*train, "--time=1h", f"--out={folder}/stopped"], limited.end)
    sent = stopped.interrupted or 0
    silence = max(limited.longest_silence(), stopped.longest_silence())
    seconds = [f"{value:.2f} s" for value in (stopped.first(b"topping") - sent, stopped.end - sent, silence)]
    return [f"{limited.end:.1f} s", f"{summary['front'][summary['chosen']]['test_score']:.3f}", *seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_program(parser)
    program = parser.parse_args().bohta
    limit = f"`--time {LIMIT_SECONDS}s` ends after"
    print_header(["Table", limit, "Test R² of `chosen`", "Ctrl-C is answered", "and saved", "Longest silence"])
    for rows, columns in SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            write_table(Path(folder) / "table.csv", rows, columns)
            print_row([f"{rows:,} rows of {columns:,} columns", *measure(program, Path(folder))])


if __name__ == "__main__":
    main()
