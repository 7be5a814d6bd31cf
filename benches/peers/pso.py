"""A whole PSO run on the continuation paper's small tables, against evosax and pymoo."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .measure import Sample, against, in_turns, print_skipped, print_table, ratios, require_close, seconds
from .networks import Array, Shape
from .process import Peer
from .settings import Settings
from .training import Run, train

# The hidden neurons, and the built-in copy if there is one.
TABLES = {"CCS": (17, "concrete"), "WQ": (14, None), "CCPP": (14, None)}
# The name, the module, the cores and the target.
CONTESTS = [("evosax", "pso_evosax", 1, 3), ("evosax", "pso_evosax", 2, 5), ("pymoo", "pso_pymoo", 1, 10)]
HEAT_GENERATIONS = 20
# Between the medians of the final losses. The libraries' swarms differ in their details, and seeds differ too.
LOSS_TOLERANCE = 1.0


@dataclass(frozen=True)
class Outcome:
    evaluations: int
    rows_scored: int
    loss: float


@dataclass(frozen=True)
class Task:
    """What bohta's run did, for a peer to do too."""

    shape: Shape
    features: Array
    wanted: Array
    population: int
    bound: float
    # The scenario's [pso] table.
    swarm: dict[str, float]
    # The weights that bohta found.
    genes: Array

    @staticmethod
    def of(run: Run) -> "Task":
        layers, rows, scenario = run.front[0], run.training, run.scenario
        widths = (len(rows.features), *(len(layer["biases"]) for layer in layers))
        shape = Shape(widths, layers[0]["activation"], layers[-1]["activation"], "squared-error", len(rows.targets))
        genes = np.concatenate([np.column_stack([layer["biases"], layer["weights"]]).ravel() for layer in layers])
        population, bound = scenario["population"], scenario["network"]["bound"]
        return Task(shape, rows.features, rows.targets[None], population, bound, scenario["pso"], genes.astype("f4"))

    def next_inertia(self, xp: Any, inertia: Array) -> Array:
        return xp.where(inertia > self.swarm["inertia_floor"], inertia * self.swarm["inertia_decay"], inertia)


def fastest_form(peer: Peer, module: str, run: Run, cores: int) -> tuple[str, Callable[[int], Sample]]:
    task, heats = Task.of(run), []
    for form in peer.call(f"{module}:forms", task.shape, cores):
        loss = peer.call(f"{module}:loss_of_bohtas", task, form)
        require_close(f"the loss of bohta's network under {module}", loss, outcome(run).loss, 1e-4)
        work = peer.prepare(f"{module}:prepare", task, form)
        heats.append((work(0, HEAT_GENERATIONS, least_seconds=0.1).seconds, form, work))
    _, form, work = min(heats, key=lambda heat: heat[0])
    return str(form), lambda seed: work(seed, run.summary["generations"])


def outcome(run: Run) -> Outcome:
    summary = run.summary
    return Outcome(summary["evaluations"], summary["rows_scored"], summary["front"][0]["training_loss"])


def compare(settings: Settings, code: str, table: list[str]) -> Iterator[list[object]]:
    # One of the paper's four folds.
    arguments = [*table, "--scenario=pso", f"--set=network.hidden=[{TABLES[code][0]}]"]
    arguments += ["--set=data.validation=0", "--test-fraction=0.25"]
    first: Run = train(settings, arguments, seed=0).result
    for name, module, cores, target in CONTESTS:
        if cores > len(settings.cores):
            yield [code, f"{name}: skipped", cores]
            continue
        with Peer(settings, cores) as peer:
            form, work = fastest_form(peer, module, first, cores)
            # The seed also picks the rows, so bohta keeps to one.
            samples = in_turns({"peer": work, "bohta": partial(again, settings, arguments, cores)}, settings.repeats)
        theirs, ours = [sample.result for sample in samples["peer"]], outcome(samples["bohta"][0].result)
        for one in theirs:
            require_close("the number of evaluations", one.evaluations, ours.evaluations)
            require_close("the number of rows scored", one.rows_scored, ours.rows_scored)
        loss = statistics.median(one.loss for one in theirs)
        require_close(f"the final loss on {code} of {name}", loss, ours.loss, LOSS_TOLERANCE)
        times = [f"{seconds(samples[side]):.3f}" for side in ("bohta", "peer")]
        cells = [f"{code}, {first.summary['training_rows']:,} rows", f"{name}: {form}", cores, *times]
        yield [*cells, f"{ours.loss:.5f}", f"{loss:.5f}", *against(ratios(samples["peer"], samples["bohta"]), target)]


def again(settings: Settings, arguments: list[str], cores: int, _repeat: int) -> Sample:
    return train(settings, arguments, 0, cores)


def run(settings: Settings) -> None:
    tables = {code: settings.table(code, TABLES[code][1]) for code in settings.chosen(TABLES)}
    settings.program("bohta")
    header = ["Table", "Peer", "Cores", "bohta, s", "Peer, s", "bohta's loss", "Peer's loss", "Times faster", "Target"]
    rows = (row for code, table in tables.items() if table for row in compare(settings, code, table))
    print_table("A whole PSO run: bohta's process against the peer's loop alone", header, rows)
    print_skipped([code for code, table in tables.items() if not table])
