"""Time and peak memory on long tables of 50 columns, with pandas's reader beside ours.

    pip install numpy pandas polars pyarrow
    python benches/tables.py target/release/bohta

Times are CPU seconds on one thread. Runs on Linux.
"""

import argparse
import os
import subprocess
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

COLUMNS = 50


def write_table(path: Path, rows: int, decimals: int | None) -> None:
    import numpy as np
    import polars as pl

    x = np.random.default_rng(0).normal(size=(rows, COLUMNS - 1))
    frame = pl.DataFrame(x).with_columns(y=pl.Series(np.where(x[:, 0] * x[:, 1] + x[:, 2] > 0, "yes", "no")))
    if path.suffix == ".parquet":
        frame.write_parquet(path, compression="snappy")
    else:
        frame.write_csv(path, float_precision=decimals)


def pandas_seconds(path: Path) -> float:
    import pandas as pd
    import pyarrow.dataset  # noqa: F401 (so that loading it is not timed)

    start = time.process_time()
    pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    return time.process_time() - start


def cost(*command: object, status: int = 0) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    child = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, ending, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(ending) != status:
        raise SystemExit(f"this call failed: {command}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 300_000, 1_000_000])
    parser.add_argument("--all-digits", action="store_true", help="up to 17 digits in a cell, not 5 decimals")
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    options = parser.parse_args()
    print("| Rows | pandas | Read | Read and encode | Train | Its peak ÷ the table as f32 | Predict | Its peak |")
    print("|" + " --- |" * 8)
    # A child's peak counts its parent's memory, so the libraries stay in a process of their own.
    with TemporaryDirectory() as folder, ProcessPoolExecutor(1) as pool:
        for rows in options.rows:
            table, run = Path(folder, f"table.{options.format}"), Path(folder, f"run-{rows}")
            pool.submit(write_table, table, rows, None if options.all_digits else 5).result()
            peer = pool.submit(pandas_seconds, table).result()
            # The whole table is read before the target is looked for.
            read, _ = cost(options.program, "inspect", table, "--target", "absent", status=2)
            encode, _ = cost(options.program, "inspect", table)
            train, peak = cost(options.program, "train", table, "--threads", 1, "--out", run)
            predict, flat = cost(options.program, "predict", run, table)
            print(
                f"| {rows:,} | {peer:.2f} s | {read:.2f} s | {encode:.2f} s | {train:.1f} s "
                f"| {peak * 1e6 / (4 * rows * COLUMNS):.2f} | {predict:.2f} s | {flat:.0f} MB |",
                flush=True,
            )


if __name__ == "__main__":
    main()
