"""Scoring a population on one core, against the fastest form of JAX, PyTorch and NumPy."""

import json
import statistics
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from . import shapes, shapes_held_out
from .measure import Sample, against, in_turns, print_table, ratios, require_close, seconds
from .networks import FREE_SLOPES, Array, Form, Layer, Shape, truth
from .process import Peer, run_program
from .settings import Settings, scratch

LIBRARIES = {"JAX": "scoring_jax", "PyTorch": "scoring_torch", "NumPy": "scoring_numpy"}
GROUPS = {"tuned": shapes.SHAPES, "held-out": shapes_held_out.SHAPES}
NETWORKS = 40
HEAT_SECONDS, TURN_SECONDS = 0.03, 0.1
TARGET_ON_EACH, TARGET_MEAN = 2.5, 4


@dataclass(frozen=True)
class Case:
    shape: Shape
    layers: list[Layer]
    features: Array
    targets: Array

    @staticmethod
    def random(shape: Shape) -> "Case":
        random = np.random.default_rng(shape.widths)

        def draw(bound: float, *size: int) -> Array:
            return random.uniform(-bound, bound, size).astype(np.float32)

        layers = [
            Layer(draw((6 / inputs) ** 0.5, NETWORKS, outputs, inputs), *draw(1, 3, NETWORKS, outputs, 1))
            for inputs, outputs in pairwise(shape.widths)
        ]
        outputs = shape.widths[-1]
        targets = random.random(shape.rows) if outputs == 1 else random.integers(outputs, size=shape.rows)
        return Case(shape, layers, draw(1, shape.widths[0], shape.rows), targets.astype(np.float32))

    @property
    def wanted(self) -> Array:
        return truth(self.targets, self.shape.widths[-1])

    def network(self, place: int) -> dict[str, object]:
        """As a model file has it."""
        layers = []
        for activation, layer in zip(self.shape.activations, self.layers, strict=True):
            weights, biases, *slopes = (values[place] for values in layer)
            free = np.hstack(slopes)[:, : FREE_SLOPES.get(activation, 0)].tolist()
            layers.append(
                {"activation": activation, "weights": weights.tolist(), "biases": biases[:, 0].tolist(), "slopes": free}
            )
        return {"layers": layers}


def prepare_bohta(settings: Settings, case: Case, folder: Path) -> Callable[[int], Sample]:
    networks = [case.network(place) for place in range(NETWORKS)]
    described = {"networks": networks, "loss": case.shape.loss, "simd": settings.simd, "least_seconds": TURN_SECONDS}
    (folder / "case.json").write_text(json.dumps(described))
    (folder / "rows.bin").write_bytes(case.targets.tobytes() + case.features.T.tobytes())

    def sample(_: int) -> Sample:
        printed = json.loads(run_program(settings, "score", [folder / "case.json", folder / "rows.bin"]).result)
        return Sample(printed["seconds"], printed)

    return sample


def fastest_form(peer: Peer, module: str, case: Case, losses: list[float]) -> tuple[Form, Callable[[int], Sample]]:
    """Runs each form once to compile it and check its losses, and then briefly against the clock."""
    shape = case.shape
    # Rounding may tip one row to another class, which F1 feels.
    tolerance = 1e-4 + (shape.widths[-1] / shape.rows if shape.loss == "mae-over-f1" else 0)
    heats = []
    for form in peer.call(f"{module}:forms", shape):
        work = peer.prepare(f"{module}:prepare", case, form)
        for theirs, ours in zip(work().result, losses, strict=True):
            require_close(f"a loss of {shape.name} under {module} with {form}", theirs, ours, tolerance)
        heats.append((work(least_seconds=HEAT_SECONDS).seconds, form, work))
    _, form, work = min(heats, key=lambda heat: heat[0])
    return form, lambda _: work(least_seconds=TURN_SECONDS)


def compare(settings: Settings, peers: dict[str, Peer], shape: Shape) -> tuple[list[object], list[float], float]:
    """A row of the table, the ratio in each repeat, and the ratio that multiply-adds alone at the peak would give."""
    case, forms = Case.random(shape), {}
    with scratch() as folder:
        sides = {"bohta": prepare_bohta(settings, case, folder)}
        losses = sides["bohta"](0).result["losses"]
        for library, module in LIBRARIES.items():
            forms[library], sides[library] = fastest_form(peers[library], module, case, losses)
        samples = in_turns(sides, settings.repeats)
    best = min(LIBRARIES, key=lambda library: seconds(samples[library]))
    micros = [f"{1e6 * seconds(samples[side]) / NETWORKS:,.1f}" for side in sides]
    found = ratios(samples[best], samples["bohta"])
    cells = [f"{shape.name}, {shape.hidden}, {shape.loss}", f"{shape.rows:,}", *micros, f"{best}: {forms[best]}"]
    at_peak = statistics.median(sample.result["at_peak"] for sample in samples["bohta"])
    share, bound = at_peak / seconds(samples["bohta"]), seconds(samples[best]) / at_peak
    return [*cells, f"{share:.0%}", f"{bound:.2f}", *against(found, TARGET_ON_EACH)], found, bound


def run(settings: Settings) -> None:
    """A case is a shape's widths, such as 8-17-1, or the group `tuned` or `held-out`."""
    cases = GROUPS | {shape.name: [shape] for group in GROUPS.values() for shape in group}
    names = settings.chosen(cases) if settings.cases else GROUPS
    header = ["Network", "Rows", "bohta", *LIBRARIES, "Fastest peer", "Share of peak", "Times at peak"]
    header += ["Times faster", "Target"]

    def rows(peers: dict[str, Peer]) -> Iterator[list[object]]:
        all_found, bounds = [], []
        for shape in (shape for name in names for shape in cases[name]):
            cells, found, bound = compare(settings, peers, shape)
            bounds.append(bound)
            all_found.append(found)
            yield cells
        means = [statistics.geometric_mean(repeat) for repeat in zip(*all_found, strict=True)]
        blank, bound = [""] * (len(header) - 4), statistics.geometric_mean(bounds)
        yield [f"Geometric mean of {len(bounds)}", *blank, f"{bound:.2f}", *against(means, TARGET_MEAN)]

    settings.program("score")
    with ExitStack() as stack:
        peers = {library: stack.enter_context(Peer(settings)) for library in LIBRARIES}
        title = f"Scoring {NETWORKS} networks on one core, {settings.simd or 'widest instructions'}: µs for each"
        print_table(title, header, rows(peers))
