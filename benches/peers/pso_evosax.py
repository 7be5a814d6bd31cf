"""evosax's PSO, with the first population and every generation in one compiled program.

With the option `sharded`, each of two cores is a device that scores half the swarm.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from evosax.algorithms import PSO

from . import scoring_jax
from .networks import Array, Form, Shape, unpack
from .pso import Outcome, Task


def forms(shape: Shape, cores: int) -> list[Form]:
    alone = scoring_jax.forms(shape)
    sharded = [Form(form.networks, form.rows, (*form.options, "sharded")) for form in alone]
    return alone if cores == 1 else [alone[0], *sharded]


def scorer(task: Task, form: Form) -> Callable[[Array], Array]:
    stacks = scoring_jax.pack(task.features, task.wanted, form)

    def losses(genes: Array) -> Array:
        return scoring_jax.losses(task.shape, form, unpack(genes, task.shape.widths), stacks, None)

    if "sharded" not in form.options:
        return losses
    halves = jax.sharding.PartitionSpec("cores")
    mesh = jax.sharding.Mesh(jax.devices(), "cores")
    sharded: Callable[[Array], Array] = jax.shard_map(
        lambda genes: jax.lax.all_gather(losses(genes), "cores", tiled=True),
        mesh=mesh,
        in_specs=halves,
        out_specs=jax.sharding.PartitionSpec(),
        check_vma=False,
    )
    return sharded


def loss_of_bohtas(task: Task, form: Form) -> float:
    return float(jax.jit(scorer(task, form))(jnp.tile(task.genes, (task.population, 1)))[-1])


# evosax is not installed where types are checked.
class Swarm(PSO):  # type: ignore[misc]
    """bohta's flight. evosax's own shares its random numbers between genes, and ends at over twice the loss on CCS."""

    def __init__(self, task: Task) -> None:
        super().__init__(task.population, jnp.zeros_like(task.genes))
        self.top_speed, self.bound = task.swarm["top_speed"], task.bound

    def _ask(self, key: Array, state: Any, params: Any) -> tuple[Array, Any]:
        leader, genes = state.population_best[jnp.argmin(state.fitness_best)], state.population
        # Random bits are dear in JAX, so each draw serves both pulls.
        bits = jax.random.bits(key, genes.shape, jnp.uint32)
        own = params.cognitive_coeff / 2**16 * (bits >> 16) * (state.population_best - genes)
        led = params.social_coeff / 2**16 * (bits & 0xFFFF) * (leader - genes)
        velocity = (params.inertia_coeff * state.velocity + own + led).clip(-self.top_speed, self.top_speed)
        return (genes + velocity).clip(-self.bound, self.bound), state.replace(velocity=velocity)


def prepare(task: Task, form: Form) -> Callable[[int, int], Outcome]:
    losses, swarm = scorer(task, form), Swarm(task)
    start = swarm.default_params.replace(
        inertia_coeff=jnp.float32(task.swarm["inertia"]),
        cognitive_coeff=task.swarm["personal_pull"],
        social_coeff=task.swarm["global_pull"],
    )

    def generation(key: Array, number: Array, carried: tuple[Any, Any, Array]) -> tuple[Any, Any, Array]:
        (state, params, evaluations), key = carried, jax.random.fold_in(key, number)
        genes, state = swarm.ask(key, state, params)
        state, _ = swarm.tell(key, genes, losses(genes), state, params)
        params = params.replace(inertia_coeff=task.next_inertia(jnp, params.inertia_coeff))
        return state, params, evaluations + len(genes)

    def search(seed: Array, generations: Array) -> tuple[Array, Array]:
        first_key, key = jax.random.split(jax.random.key(seed))
        genes = jax.random.uniform(first_key, (task.population, len(task.genes)), minval=-1, maxval=1)
        carried = (swarm.init(key, genes, losses(genes), start), start, len(genes))
        state, _, evaluations = jax.lax.fori_loop(0, generations, partial(generation, key), carried)
        return evaluations, state.best_fitness

    compiled = jax.jit(search, compiler_options=scoring_jax.compiler_options(form)).lower(0, 0).compile()

    def run(seed: int, generations: int) -> Outcome:
        evaluations, loss = compiled(seed, generations)
        return Outcome(int(evaluations), int(evaluations) * task.shape.rows, float(loss))

    return run
