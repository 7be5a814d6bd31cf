"""Timing in turns, checking that both sides did the same, and printing the ratios."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from manifest import print_header, print_row

Key = TypeVar("Key")


class Mismatch(Exception):
    """The two sides did not compute the same thing, so their times cannot be compared."""


@dataclass(frozen=True)
class Sample:
    seconds: float
    result: Any


def timed(work: Callable[[], Any], least_seconds: float = 0) -> Sample:
    """The median time of as many calls as fill `least_seconds`, and at least one."""
    times: list[float] = []
    began = time.perf_counter()
    while True:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        if start + times[-1] - began >= least_seconds:
            return Sample(statistics.median_high(times), result)


def in_turns(sides: Mapping[Key, Callable[[int], Sample]], repeats: int) -> dict[Key, list[Sample]]:
    """Each side gets the repeat's number. The order alternates, so that a drift in speed hits all alike."""
    samples: dict[Key, list[Sample]] = {side: [] for side in sides}
    for repeat in range(repeats):
        for side in reversed(list(sides)) if repeat % 2 else sides:
            samples[side].append(sides[side](repeat))
    return samples


def seconds(samples: Iterable[Sample]) -> float:
    return statistics.median(sample.seconds for sample in samples)


def ratios(peer: Iterable[Sample], ours: Iterable[Sample]) -> list[float]:
    """How many times faster bohta was in each repeat."""
    return [theirs.seconds / own.seconds for theirs, own in zip(peer, ours, strict=True)]


def against(found: Sequence[float], target: float) -> list[str]:
    """Two cells: the ratio with its spread, and the target with whether the median meets it."""
    median = statistics.median(found)
    verdict = "met" if median >= target else "missed"
    return [f"{median:.2f} ({min(found):.2f} to {max(found):.2f})", f"{target:g}, {verdict}"]


def require_close(what: str, peer: float, ours: float, tolerance: float = 0) -> None:
    """The larger may exceed the smaller by `tolerance` of it. A NaN never passes."""
    if not abs(peer - ours) <= tolerance * min(abs(peer), abs(ours)):
        raise Mismatch(f"{what} is {peer} for the peer and {ours} for bohta")


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row appears as soon as it is measured."""
    print(f"\n## {title}\n")
    print_header(header)
    for row in rows:
        print_row(row)


def print_skipped(cases: Sequence[str]) -> None:
    if cases:
        print(f"\nSkipped, for want of a --manifest that lists them: {', '.join(cases)}.", flush=True)
