"""Processes that are held to some cores: a Python for each peer, and bohta's programs.

Libraries size their thread pools and pick their instructions as they load, so this module imports none of them.
"""

import ctypes
import importlib
import multiprocessing
import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

from .measure import Mismatch, Sample, timed
from .settings import WORK, Settings

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
THREAD_COUNTS = ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC", "JAX_NUM_CPU_DEVICES"]
ENVIRONMENT = {
    "JAX_PLATFORMS": "cpu",
    # Waking another thread for each call would only slow it.
    "JAX_CPU_ENABLE_ASYNC_DISPATCH": "false",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}
AVX2_ONLY = {
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "XLA_FLAGS": "--xla_cpu_max_isa=AVX2",
}

# In a peer's process: the work that has been prepared there.
prepared: list[Callable[..., Any]] = []


class Peer:
    """A Python process on `cores` cores, with that many threads for each library. Use it in a `with`."""

    def __init__(self, settings: Settings, cores: int = 1) -> None:
        self.cores = settings.cores[-cores:]
        environment = ENVIRONMENT | dict.fromkeys(THREAD_COUNTS, str(cores)) | (AVX2_ONLY if settings.simd else {})
        environment["TORCHINDUCTOR_CACHE_DIR"] = str(WORK / f"torch-{settings.simd or 'widest'}")
        self.pool = ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), initializer=confine, initargs=(self.cores, environment)
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.shutdown()

    def call(self, function: str, *arguments: Any) -> Any:
        """Calls `module:function` of this package there."""
        return self.pool.submit(call, function, *arguments).result()

    def prepare(self, function: str, *arguments: Any) -> Callable[..., Sample]:
        """Calls `module:function` there, which returns the work to be timed.

        Calling the result times that work on the given arguments, for at least `least_seconds` if that is given.
        """
        place = self.pool.submit(prepare, function, *arguments).result()

        def sample(*arguments: Any, least_seconds: float = 0) -> Sample:
            return self.pool.submit(measure, place, arguments, least_seconds, self.cores).result()

        return sample


def confine(cores: list[int], environment: dict[str, str]) -> None:
    os.environ.update(environment)
    os.sched_setaffinity(0, cores)
    # Otherwise glibc hands each large temporary array back to the system, and a peer spends its time on page faults.
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_MMAP_MAX, 0)
    mallopt(M_TRIM_THRESHOLD, 2**31 - 1)


def call(function: str, *arguments: Any) -> Any:
    module, name = function.split(":")
    return getattr(importlib.import_module(f"peers.{module}"), name)(*arguments)


def prepare(function: str, *arguments: Any) -> int:
    prepared.append(call(function, *arguments))
    return len(prepared) - 1


def measure(place: int, arguments: Sequence[Any], least_seconds: float, cores: list[int]) -> Sample:
    from threadpoolctl import threadpool_info

    sample = timed(partial(prepared[place], *arguments), least_seconds)
    if any(not os.sched_getaffinity(int(thread)) <= set(cores) for thread in os.listdir("/proc/self/task")):
        raise Mismatch(f"a peer's thread has left cores {cores}")
    if crowded := [pool["filepath"] for pool in threadpool_info() if pool["num_threads"] > len(cores)]:
        raise Mismatch(f"{crowded[0]} has more threads than its {len(cores)} cores")
    return sample


@contextmanager
def pinned(cores: Sequence[int]) -> Iterator[None]:
    """Holds this thread, and so each program that it starts, to the cores."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def run_program(settings: Settings, name: str, arguments: Sequence[object], cores: int = 1) -> Sample:
    """The time from a program's start to its exit, and what it printed."""
    command = [str(word) for word in (settings.program(name), *arguments)]
    WORK.mkdir(parents=True, exist_ok=True)
    environment = os.environ | ({"BOHTA_SIMD": settings.simd} if settings.simd else {})
    with pinned(settings.cores[-cores:]):
        return timed(
            lambda: subprocess.run(command, cwd=WORK, env=environment, stdout=subprocess.PIPE, check=True).stdout
        )
