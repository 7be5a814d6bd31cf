"""Whole PSO runs on the first adapter, against the CPU and against PyTorch on the same GPU.

The case `pln` is the continuation paper's run. `sizes` is the same swarm on made-up tables of its width. `trial` does
both on tiny made-up tables, which shows only that the benchmark works, as it must on a software adapter.
"""

import json
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .measure import Sample, against, in_turns, print_skipped, print_table, ratios, require_close, seconds
from .process import Peer, run_program
from .pso import LOSS_TOLERANCE, Outcome, fastest_form, outcome
from .settings import Settings, scratch
from .training import train

# PLN's, once encoded.
INPUTS = 16
TARGET_ON_ONE_CORE, TARGET_ON_PEER = 20, 2
CONTINUATION = ["--set=continuation.stages=5", "--set=continuation.fraction=0.2"]

Side = Callable[[int], Sample]


@dataclass(frozen=True)
class Scale:
    particles: int
    hidden: int
    evaluations: int
    # The training rows of the made-up tables.
    sizes: Sequence[int]

    def arguments(self, table: list[str]) -> list[str]:
        keys = [f"--set=population={self.particles}", f"--set=network.hidden=[{self.hidden}]"]
        return [*table, "--scenario=pso", *keys, f"--evaluations={self.evaluations}"]


FULL = Scale(200, 45, 40_000, [125 << doublings for doublings in range(10)])
TRIAL = Scale(10, 3, 400, [250, 1_000])


def made_up(folder: Path, rows: int) -> list[str]:
    """The arguments that train on all the rows of a new table."""
    features = np.random.default_rng(rows).random((rows, INPUTS))
    columns = np.column_stack([features, np.sin(3 * features[:, 0]) + features[:, 1] * features[:, 2]])
    path, header = folder / f"{rows}.csv", ",".join(f"x{place}" for place in range(INPUTS + 1))
    np.savetxt(path, columns, "%.5f", ",", header=header, comments="")
    return [str(path), "--test-fraction=0", "--set=data.validation=0"]


def bohta(settings: Settings, arguments: list[str], device: str, cores: int) -> Side:
    def sample(_: int) -> Sample:
        process = train(settings, [*arguments, f"--device={device}"], 0, cores)
        return Sample(process.seconds, outcome(process.result))

    return sample


def require_same_search(side: str, samples: list[Sample], ours: Outcome) -> float:
    """Returns the side's final loss. Other rounding sends a swarm another way, as another seed would."""
    for sample in samples:
        require_close(f"the number of evaluations on {side}", sample.result.evaluations, ours.evaluations)
        require_close(f"the number of rows scored on {side}", sample.result.rows_scored, ours.rows_scored)
    loss: float = statistics.median(sample.result.loss for sample in samples)
    require_close(f"the final loss on {side}", loss, ours.loss, LOSS_TOLERANCE)
    return loss


def spread(found: Sequence[float]) -> str:
    return against(found, 1)[0]


def contest(settings: Settings, adapter: dict[str, Any], name: str, arguments: list[str]) -> None:
    cores = len(settings.cores)
    # This also fills the driver's cache of compiled shaders.
    first = train(settings, [*arguments, "--device=gpu"], 0, cores).result
    sides = {"the GPU": bohta(settings, arguments, "gpu", cores), "one core": bohta(settings, arguments, "cpu", 1)}
    sides[f"all {cores} cores"] = bohta(settings, arguments, "cpu", cores)
    targets = {"one core": TARGET_ON_ONE_CORE}
    with Peer(settings, cores) as peer:
        if device := peer.call("gpu_torch:take", adapter["name"], adapter["software"]):
            form, work = fastest_form(peer, "gpu_torch", first, cores)
            side = f"PyTorch on {device}: {form}"
            sides[side], targets[side] = work, TARGET_ON_PEER
        samples = in_turns(sides, settings.repeats)

    def row(side: str) -> list[object]:
        loss, found = (
            require_same_search(side, samples[side], outcome(first)),
            ratios(samples[side], samples["the GPU"]),
        )
        verdict = against(found, targets[side]) if side in targets else [spread(found), ""]
        return [side, f"{seconds(samples[side]):.3f}", f"{loss:.5f}", *verdict]

    title = f"PSO on {name}, {first.summary['training_rows']:,} rows: bohta's process against the peer's loop alone"
    print_table(title, ["Side", "Seconds", "Final loss", "Times faster on the GPU", "Target"], map(row, sides))
    if not device:
        print(f"\nSkipped PyTorch, which has no device called {adapter['name']}.")


def race(settings: Settings, name: str, arguments: list[str]) -> tuple[list[object], bool]:
    """A row of the table of sizes, and whether the GPU won."""
    side = partial(bohta, settings, cores=len(settings.cores))
    schedules = {"plain": arguments, "growing": arguments + CONTINUATION}
    sides = {(device, key): side(words, device) for device in ("cpu", "gpu") for key, words in schedules.items()}
    samples = in_turns(sides, settings.repeats)
    outcomes = {key: samples["gpu", key][0].result for key in schedules}
    for key in schedules:
        require_same_search("the CPU", samples["cpu", key], outcomes[key])
    found = ratios(samples["cpu", "plain"], samples["gpu", "plain"])
    times = [f"{seconds(samples[device, 'plain']):.3f}" for device in ("cpu", "gpu")]
    left = [outcomes["growing"].rows_scored / outcomes["plain"].rows_scored]
    left += [statistics.median(ratios(samples[each, "growing"], samples[each, "plain"])) for each in ("cpu", "gpu")]
    return [name, *times, spread(found), *(f"{1 - share:.0%}" for share in left)], statistics.median(found) > 1


def races(settings: Settings, scale: Scale, tables: dict[str, list[str]]) -> list[bool]:
    wins = []

    def rows() -> Iterator[list[object]]:
        for name, table in tables.items():
            cells, has_won = race(settings, name, scale.arguments(table))
            wins.append(has_won)
            yield cells

    header = ["Table", "CPU, s", "GPU, s", "Times faster", "Rows saved", "CPU's time saved", "GPU's time saved"]
    print_table(f"The GPU against all {len(settings.cores)} cores, and what continuation saves", header, rows())
    return wins


def sizes(settings: Settings, scale: Scale, folder: Path) -> None:
    wins = races(settings, scale, {f"{rows:,} rows": made_up(folder, rows) for rows in scale.sizes})
    winning = [rows for place, rows in enumerate(scale.sizes) if all(wins[place:])]
    print(f"\nThe GPU wins from {winning[0]:,} rows on." if winning else "\nThe GPU loses on the largest table.")


def run(settings: Settings) -> None:
    cases = settings.chosen(["pln", "sizes", "trial"]) if settings.cases else ["pln", "sizes"]
    adapter = json.loads(run_program(settings, "bohta", ["adapters", "--json"]).result)[0]
    kind = "a software adapter, whose times say nothing about a GPU's" if adapter["software"] else "a GPU"
    print(f"\n{adapter['name']} ({adapter['api']}, {adapter['driver']}) is {kind}.", flush=True)
    with scratch() as folder:
        if "pln" in cases:
            if table := settings.table("PLN"):
                contest(settings, adapter, "PLN", FULL.arguments(table))
                races(settings, FULL, {"PLN": table})
            else:
                print_skipped(["PLN"])
        if "sizes" in cases:
            sizes(settings, FULL, folder)
        if "trial" in cases:
            contest(settings, adapter, "a made-up table", TRIAL.arguments(made_up(folder, TRIAL.sizes[-1])))
            sizes(settings, TRIAL, folder)
