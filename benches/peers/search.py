"""The `bohta` scenario in generations a second, against the same search on pymoo and NumPy, on one core."""

from collections.abc import Iterator
from dataclasses import dataclass

from .measure import against, in_turns, print_skipped, print_table, ratios, require_close, seconds
from .process import Peer
from .settings import Settings
from .training import Run, train


@dataclass(frozen=True)
class Case:
    code: str
    built_in: str | None
    generations: int
    target: float


CASES = {
    "iris": Case("C35", "iris", 1000, 20),
    "breast-cancer": Case("C8", "breast-cancer", 400, 20),
    # An epoch has 611 generations, so neither side reaches its end.
    "adult": Case("C1", None, 100, 5),
}


def check_losses(peer: Peer, run: Run) -> None:
    for layers, member in zip(run.front, run.summary["front"], strict=True):
        for loss in peer.call("search_numpy:losses_of_bohtas", run, layers):
            require_close(f"the loss of bohta's network {member['widths']}", loss, member["training_loss"], 1e-3)


def compare(settings: Settings, name: str, table: list[str]) -> list[object]:
    case, arguments = CASES[name], [*table, "--scenario=bohta"]
    # A young front still has hidden layers, which an old one may have lost.
    first: Run = train(settings, [*arguments, "--generations=1"], seed=0).result
    with Peer(settings) as peer:
        check_losses(peer, first)
        work = peer.prepare("search_numpy:prepare", first)
        # The seed also picks the rows, so bohta keeps to one.
        arguments.append(f"--generations={case.generations}")
        sides = {"peer": lambda seed: work(seed, case.generations), "bohta": lambda _: train(settings, arguments, 0)}
        samples = in_turns(sides, settings.repeats)
        last: Run = samples["bohta"][0].result
        check_losses(peer, last)
    for sample in samples["peer"]:
        # How many personal bests need scoring again is a matter of chance.
        require_close("the number of evaluations", sample.result.evaluations, last.summary["evaluations"], 0.02)
        require_close("the number of rows scored", sample.result.rows_scored, last.summary["rows_scored"], 0.02)
    theirs = samples["peer"][0].result
    evaluations = [f"{count / case.generations:.1f}" for count in (last.summary["evaluations"], theirs.evaluations)]
    rates = [f"{case.generations / seconds(samples[side]):,.1f}" for side in ("bohta", "peer")]
    cells = [name, f"{theirs.genes:,}", case.generations, " and ".join(evaluations), *rates]
    return [*cells, *against(ratios(samples["peer"], samples["bohta"]), case.target)]


def run(settings: Settings) -> None:
    tables = {name: settings.table(CASES[name].code, CASES[name].built_in) for name in settings.chosen(CASES)}
    settings.program("bohta")
    header = ["Table", "Genes", "Generations", "Evaluations in each", "bohta", "Peer", "Times faster", "Target"]
    rows: Iterator[list[object]] = (compare(settings, name, table) for name, table in tables.items() if table)
    print_table("The bohta scenario on one core: generations a second, against pymoo and NumPy", header, rows)
    print_skipped([f"{name} ({CASES[name].code})" for name, table in tables.items() if not table])
