"""How long a program would take with a core for each of its threads, from a run on one core. It needs Linux.

The system shares that core evenly among the threads that are ready. So they all advance at one pace, as they would on
cores of their own, and the program's real scheduler hands out the work. A moment in which n threads are ready would
then take an nth as long. This leaves out memory bandwidth, and that a busy processor lowers its clock. It also leaves
out bohta's sharing of a network's steps between threads, which it does only where each has a core.
"""

import os
import time
from contextlib import suppress
from pathlib import Path


def on_one_core(command: list[str]) -> list[str]:
    """The first core is left to whoever watches."""
    return ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0))), *command]


def ready_threads(process: int) -> int:
    ready = 0
    for thread in os.listdir(f"/proc/{process}/task"):
        # It may have ended meanwhile.
        with suppress(FileNotFoundError, ProcessLookupError):
            ready += Path(f"/proc/{process}/task/{thread}/stat").read_bytes().rpartition(b") ")[2].startswith(b"R")
    return ready


def projected_seconds(process: int, cores: int) -> float:
    """Watches a child that is held to one core until it ends, and leaves it to be waited for."""
    seconds = 0.0
    last = time.perf_counter()
    while not os.waitid(os.P_PID, process, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        ready = ready_threads(process)
        now = time.perf_counter()
        seconds += (now - last) / min(max(ready, 1), cores)
        last = now
    return seconds
