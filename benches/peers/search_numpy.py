"""The `bohta` scenario as docs/methods.md has it, on NumPy with pymoo's sorting and crowding.

It leaves out pymoo's object for each individual, and finds crowding only where it decides something. Like bohta it
scores the parents again on each batch, and the population on all rows after each epoch and at the end. It keeps no
journal.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from pymoo.operators.survival.rank_and_crowding.metrics import calc_crowding_distance
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

from .measure import Mismatch
from .networks import Array, truth
from .search_genome import Space
from .training import Run

# Arithmetic on genomes takes about this many genes at a time, to stay in the cache.
CACHED_GENES = 50_000
# In place of an infinite loss, which has no crowding distance.
FAILED = 1e30


@dataclass(frozen=True)
class Outcome:
    genes: int
    evaluations: int
    rows_scored: int
    # Of the last front: each member's loss on all training rows, and its neurons.
    front: Array


def sort(scores: Array, **options: Any) -> Any:
    return NonDominatedSorting().do(scores, **options)


def crowding(scores: Array, fronts: list[Array]) -> Array:
    distances = np.full(len(scores), np.inf)
    for front in fronts:
        if len(front) > 2:
            distances[front] = calc_crowding_distance(scores[front])
    return distances


def dominates(first: Array, second: Array) -> Array:
    return (first <= second).all(1) & (first < second).any(1)


def space_of(run: Run) -> Space:
    if (width := run.scenario["network"]["width"]) != "double":
        raise Mismatch(f"the peer's genome has layers of double width, and bohta's has {width}")
    return Space(len(run.training.features), len(run.front[0][-1]["biases"]), run.scenario["network"]["layers"])


class Search:
    def __init__(self, run: Run, seed: int) -> None:
        self.scenario, self.space = run.scenario, space_of(run)
        self.random, self.count = np.random.Generator(np.random.SFC64(seed)), run.scenario["population"]
        self.classes = run.training.targets
        self.training, self.validation = (
            (rows.features, truth(rows.targets, self.space.outputs)) for rows in (run.training, run.validation)
        )
        self.evaluations = self.rows_scored = 0
        self.parents = self.space.random(self.count, self.random)
        self.children, self.velocities, self.bests, self.new_velocities = (
            np.zeros_like(self.parents) for _ in range(4)
        )
        # Which parents OMOPSO bred, and which of those remember a better position than their own.
        self.is_flying, self.has_best = np.zeros((2, self.count), bool)
        self.best_scores = np.zeros((self.count, 2))
        self.budgets = self.allot(np.ones(3))

    def batches(self) -> Iterator[tuple[tuple[Array, Array], bool]]:
        """Even, stratified batches, each with whether it ends an epoch."""
        rows = len(self.classes)
        count = -(-rows // self.scenario["data"]["batch"])
        members = [np.flatnonzero(self.classes == label) for label in np.unique(self.classes)]
        while True:
            places = np.empty(rows)
            for some in members:
                places[some] = (self.random.permutation(len(some)) + self.random.random()) / len(some)
            order = places.argsort()
            for number in range(count):
                batch = order[number * rows // count : (number + 1) * rows // count]
                yield (self.training[0].take(batch, 1), self.training[1].take(batch, 1)), number + 1 == count

    def score(self, genes: Array, rows: tuple[Array, Array], counted: bool = True) -> Array:
        if counted:
            self.evaluations += len(genes)
            self.rows_scored += len(genes) * rows[0].shape[1]
        losses = np.minimum(self.space.losses(genes, *rows), FAILED)
        return np.column_stack([losses, self.space.switches(genes).sum(1)]).astype(float)

    def allot(self, merits: Array) -> Array:
        floor, floored = int(self.scenario["portfolio"]["floor"] * self.count), np.zeros(3, bool)
        while True:
            shares = np.where(floored, floor, merits / merits[~floored].sum() * (self.count - floor * floored.sum()))
            if not (low := shares < floor - 1e-9).any():
                break
            floored |= low
        budgets = (shares + 1e-9).astype(int)
        budgets[self.random.permutation(np.flatnonzero(shares > budgets + 1e-9))[: self.count - budgets.sum()]] += 1
        return budgets

    def tournaments(self, count: int, among: Array | None = None) -> Array:
        drawn = self.random.integers(self.count if among is None else len(among), size=(2, count))
        first, second = drawn if among is None else among[drawn]
        return np.where(self.standings[second] < self.standings[first], second, first)

    def pieces(self, count: int) -> Iterator[slice]:
        step = max(1, CACHED_GENES // self.space.genes)
        return (slice(start, min(start + step, count)) for start in range(0, count, step))

    def gather(self, genes: Array, places: Array) -> Array:
        """Not to be written to, since a single genome is not copied."""
        return genes[places[0], None] if len(places) == 1 else genes[places]

    def draw_switches(self, odds: Array) -> Array:
        return self.random.random(odds.shape, np.float32) * (1 + np.exp(-odds)) < 1

    def mutate(self, children: Array, rate: float) -> None:
        weights, slopes, structure = self.random.random((3, len(children))) < rate
        switches = self.space.switches(children)
        for child in np.flatnonzero(structure):
            neuron = self.random.integers(switches.shape[1])
            switches[child, neuron] = 1 - switches[child, neuron]
        for child in np.flatnonzero(weights):
            self.space.clear_neuron(children[child], self.random)
        for child in np.flatnonzero(slopes & switches.any(1)):
            awake = np.flatnonzero(switches[child])
            start = self.space.edges[1] + 2 * awake[self.random.integers(len(awake))]
            children[child, start : start + 2] = self.random.uniform(-1, 1, 2)

    def nsga2(self, children: Array) -> None:
        settings, edges, pairs = self.scenario["nsga2"], self.space.edges, (len(children) + 1) // 2
        mates = self.tournaments(2 * pairs)
        cuts = np.sort(self.random.integers(edges[:-1, None], edges[1:, None] + 1, (pairs, 3, 2))).tolist()
        crossed = (self.random.random((pairs, 3)) < settings["crossover"]).tolist()
        for slot, child in enumerate(children):
            child[:], mate = self.parents[mates[slot]], self.parents[mates[slot ^ 1]]
            for (start, end), happens in zip(cuts[slot // 2], crossed[slot // 2], strict=True):
                if happens:
                    child[start:end] = mate[start:end]
        self.mutate(children, settings["mutation"])

    def nsde(self, trials: Array) -> Array:
        """Returns the targets."""
        settings, count, genes = self.scenario["nsde"], len(trials), self.space.genes
        targets = self.tournaments(count)
        terms = self.random.random((count, self.count - 1)).argpartition(3)[:, :3]
        terms += terms >= targets[:, None]
        terms = np.take_along_axis(terms, self.standings[terms].argsort(), 1)
        least, most = settings["amplification"]
        halves = self.random.uniform(least, most, (count, 1)).astype(np.float32) / 2
        forced = self.random.integers(genes, size=count)
        for some in self.pieces(count):
            target, best, second, third = (self.gather(self.parents, p) for p in (targets[some], *terms[some].T))
            # Sixteen random bits for each gene cost a quarter of what a float does.
            bits = self.random.bit_generator.random_raw(target.size // 4 + 1).view(np.uint16)
            taken = bits[: target.size].reshape(target.shape) < round(settings["crossover"] * 2**16)
            taken[np.arange(len(taken)), forced[some]] = True
            donor = best - second
            donor -= third
            donor *= halves[some]
            donor += best
            self.space.switches(donor)[:] = self.draw_switches(self.space.switches(donor))
            donor -= target
            donor *= taken
            np.add(target, donor, out=trials[some])
        return targets

    def omopso(self, children: Array, leaders: Array) -> Array:
        """Returns the parents that were flown."""
        settings, count = self.scenario["omopso"], len(children)
        flown, leaders = self.tournaments(count), self.tournaments(count, leaders)
        personal, led = self.random.random((2, count, 1), np.float32)
        for some in self.pieces(count):
            places, velocity = flown[some], self.new_velocities[some]
            position = self.gather(self.parents, places)
            np.subtract(self.gather(self.parents, leaders[some]), position, out=velocity)
            velocity *= settings["leader_pull"] * led[some]
            for slot in np.flatnonzero(self.is_flying[places]):
                velocity[slot] += settings["inertia"] * self.velocities[places[slot]]
                if self.has_best[places[slot]]:
                    pull = settings["personal_pull"] * personal[some][slot]
                    velocity[slot] += pull * (self.bests[places[slot]] - position[slot])
            velocity.clip(-settings["top_speed"], settings["top_speed"], out=velocity)
            np.add(position, velocity, out=children[some])
        switches = self.space.switches(children)
        switches[:] = self.draw_switches(switches)
        self.mutate(children[1::2], settings["mutation"])
        return flown

    def generation(self, batch: tuple[Array, Array]) -> None:
        scores = self.score(self.parents, batch)
        fronts, ranks = sort(scores, return_rank=True)
        # Each parent's place under the crowded comparison.
        self.standings = np.lexsort((-crowding(scores, fronts), ranks)).argsort()
        self.best_scores[:] = scores
        if self.has_best.any():
            self.best_scores[self.has_best] = self.score(self.bests[self.has_best], batch)

        first_trial, first_particle = np.cumsum(self.budgets)[:2]
        self.nsga2(self.children[:first_trial])
        targets = self.nsde(self.children[first_trial:first_particle])
        flown = self.omopso(self.children[first_particle:], fronts[0])
        self.space.wake(self.children, self.random)
        new_scores = self.score(self.children, batch)

        offered = np.ones(self.count, bool)
        offered[first_trial:first_particle] = self.contests(scores, new_scores[first_trial:first_particle], targets)
        kept = self.select(np.vstack([scores, new_scores[offered]]))
        vacant, entering = np.flatnonzero(~kept[: self.count]), np.flatnonzero(offered)[kept[self.count :]]
        self.replace(vacant, entering, first_particle, flown, new_scores)
        if len(entering):
            makers = np.searchsorted([first_trial, first_particle], entering, "right")
            self.budgets = self.allot(np.bincount(makers, minlength=3) / self.budgets)

    def contests(self, scores: Array, trial_scores: Array, targets: Array) -> Array:
        """Whether each trial beats its target."""
        scores, trials = np.vstack([scores, trial_scores]), self.count + np.arange(len(targets))
        fronts, ranks = sort(scores, return_rank=True)
        tied = ranks[trials] == ranks[targets]
        distances = crowding(scores, [fronts[rank] for rank in set(ranks[targets[tied]].tolist())])
        return (ranks[trials] < ranks[targets]) | (tied & (distances[trials] > distances[targets]))

    def select(self, scores: Array) -> Array:
        *whole, last = sort(scores, n_stop_if_ranked=self.count)
        last = last[(-crowding(scores, [last])[last]).argsort(kind="stable")]
        kept = np.zeros(len(scores), bool)
        kept[np.concatenate([*whole, last])[: self.count]] = True
        return kept

    def replace(self, vacant: Array, entering: Array, first_particle: int, flown: Array, new_scores: Array) -> None:
        """Survivors stay where they are, and the offspring that enter take the places of the rest."""
        is_particle = entering >= first_particle
        places, slots = vacant[is_particle], entering[is_particle] - first_particle
        sources = flown[slots]
        looks_back = dominates(self.best_scores[sources], new_scores[entering[is_particle]])
        bests = [(self.bests if self.has_best[at] else self.parents)[at].copy() for at in sources[looks_back]]
        self.is_flying[vacant], self.has_best[vacant] = is_particle, False
        for place, best in zip(places[looks_back], bests, strict=True):
            self.bests[place], self.has_best[place] = best, True
        for place, slot in zip(places, slots, strict=True):
            self.velocities[place] = self.new_velocities[slot]
        for place, child in zip(vacant, entering, strict=True):
            self.parents[place] = self.children[child]

    def judge(self) -> Array:
        """The front's scores on all training rows. It is also scored on the validation rows."""
        scores = self.score(self.parents, self.training, counted=False)
        front = sort(scores, only_non_dominated_front=True)
        front = front[np.unique(scores[front, 1], return_index=True)[1]]
        self.score(self.parents[front], self.validation, counted=False)
        return scores[front]

    def run(self, generations: int) -> Outcome:
        batches = self.batches()
        self.score(self.parents, next(batches)[0])
        for _, (batch, ends_epoch) in zip(range(generations), batches, strict=False):
            self.generation(batch)
            if ends_epoch:
                self.judge()
        return Outcome(self.space.genes, self.evaluations, self.rows_scored, self.judge())


def losses_of_bohtas(run: Run, layers: list[dict[str, Any]]) -> list[float]:
    space = space_of(run)
    arguments = space.embed(layers), run.training.features, truth(run.training.targets, space.outputs)
    return [float(losses(*arguments)[0]) for losses in (space.stacked_losses, space.lone_losses)]


def prepare(run: Run) -> Callable[[int, int], Outcome]:
    # A network that overflows ranks last.
    np.seterr(all="ignore")
    return lambda seed, generations: Search(run, seed).run(generations)
