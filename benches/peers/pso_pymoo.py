"""pymoo's PSO, without its extras, on a NumPy loss that takes the whole swarm in single precision."""

from collections.abc import Callable

import numpy as np
from pymoo.algorithms.soo.nonconvex.pso import PSO
from pymoo.core.problem import Problem

from . import scoring_numpy
from .networks import Array, Form, Shape, unpack
from .pso import Outcome, Task


def forms(shape: Shape, _cores: int) -> list[Form]:
    return scoring_numpy.forms(shape)


def scorer(task: Task, form: Form) -> Callable[[Array], Array]:
    losses = scoring_numpy.scorer(task.shape, form, task.features, task.wanted)
    return lambda genes: losses(unpack(genes.astype(np.float32), task.shape.widths))


def loss_of_bohtas(task: Task, form: Form) -> float:
    return float(scorer(task, form)(task.genes[None])[0])


def prepare(task: Task, form: Form) -> Callable[[int, int], Outcome]:
    losses = scorer(task, form)

    # pymoo has no type annotations.
    class Network(Problem):  # type: ignore[misc]
        def _evaluate(self, genes: Array, out: dict[str, Array]) -> None:
            out["F"] = losses(genes)

    def run(seed: int, generations: int) -> Outcome:
        swarm = PSO(
            task.population,
            sampling=np.random.default_rng(seed).uniform(-1, 1, (task.population, len(task.genes))),
            w=task.swarm["inertia"],
            c1=task.swarm["personal_pull"],
            c2=task.swarm["global_pull"],
            max_velocity_rate=task.swarm["top_speed"] / (2 * task.bound),
            initial_velocity="zero",
            adaptive=False,
            pertube_best=False,
        )
        problem = Network(n_var=len(task.genes), xl=-task.bound, xu=task.bound)
        swarm.setup(problem, seed=seed, termination=("n_gen", generations + 1))
        swarm.next()
        while swarm.has_next():
            swarm.next()
            swarm.w = task.next_inertia(np, swarm.w)
        evaluations = swarm.evaluator.n_eval
        return Outcome(evaluations, evaluations * task.shape.rows, float(swarm.opt[0].F[0]))

    return run
