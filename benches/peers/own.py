"""The Rust benchmarks that need no peer. The cases are handed to them as their arguments."""

import subprocess

from .measure import print_skipped
from .settings import ROOT, Settings


def bench(name: str, arguments: list[str]) -> None:
    subprocess.run(["cargo", "bench", "--locked", "--bench", name, "--", *arguments], cwd=ROOT, check=True)


def kernel(settings: Settings) -> None:
    print("\n## The kernel against the core's peak\n", flush=True)
    bench("kernel", settings.cases)


def runs(settings: Settings) -> None:
    print("\n## Threads, actors and the journal\n", flush=True)
    bench("runs", settings.cases)
    if settings.cases:
        return
    if adult := settings.tables.get("C1"):
        bench("runs", ["threads", str(adult.path)])
    else:
        print_skipped(["two threads against one on adult (C1)"])
