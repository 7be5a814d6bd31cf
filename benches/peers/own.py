"""The Rust benchmarks that need no peer. The cases are handed to them as their arguments."""

import subprocess

from .measure import print_skipped
from .settings import ROOT, Settings


def bench(name: str, arguments: list[str]) -> None:
    subprocess.run(["cargo", "bench", "--locked", "--bench", name, "--", *arguments], cwd=ROOT, check=True)


def kernel(settings: Settings) -> None:
    print("\n## The kernel against the core's peak\n", flush=True)
    bench("kernel", settings.cases)


def cores(settings: Settings) -> None:
    print("\n## Actors, threads and more cores", flush=True)
    bench("cores", settings.cases)
    if settings.cases:
        return
    for code, parts in [("CCPP", ["threads"]), ("C1", ["threads", "serial"])]:
        if table := settings.tables.get(code):
            bench("cores", [word for part in parts for word in (part, str(table.path))])
        else:
            print_skipped([f"{' and '.join(parts)} on {code}"])
