"""Gradient steps of whole recipes, with curves, scales and dropout, beside the same steps compiled whole by JAX.

    pip install jax pandas
    taskset -c 0 python benches/steps.py

bohta's time is what the recipe adds to a whole run, so it includes shuffling and the checkpoints. JAX's is that of its
compiled loop alone, on batches whose rows were drawn beforehand, in the faster of two forms of the curves.
A second table has Muon's share of a step: the part of its time that the same step under Adam does not take.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise, product
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from manifest import Table, add_program, print_header, print_row, train

ROWS = 5000
BATCH = 128
STEPS = 2000
RATE = 0.006
# bohta's out-of-fold R² and JAX's R² on its last batches may differ by this much.
TOLERANCE = 0.1


@dataclass(frozen=True)
class Recipe:
    columns: int
    layers: int
    width: int
    curve_width: int
    knots: int
    dropout: float
    muon: int = 0

    def as_toml(self) -> str:
        genes = {key: value for key, value in vars(self).items() if key != "columns"} | {"epochs": 100, "rate": RATE}
        return "{" + ", ".join(f"{key} = {value}" for key, value in genes.items()) + "}"


RECIPES = [Recipe(10, 1, 32, 1, 16, 0.1), Recipe(10, 2, 64, 2, 32, 0.1), Recipe(40, 3, 128, 4, 32, 0.2)]


def own_pace(program: Path, table: Table, recipe: Recipe) -> tuple[float, float]:
    """Rows a second, and R²."""
    settings = {"recipes.work": 1000, "policy.finish": "ensemble"}
    flags = ["--generations=0", "--test-fraction=0"]
    without, whole = (
        train(program, table, "auto", settings | {"recipes.start": start}, 0, flags)
        for start in ("[]", f"[{recipe.as_toml()}]")
    )
    # A row in a gradient step counts three times.
    rows = (whole["rows_scored"] - without["rows_scored"]) / 3
    return rows / (whole["cpu_seconds"] - without["cpu_seconds"]), whole["front"][whole["best"]]["validation_score"]


def by_gathering(values: Any, places: Any) -> Any:
    below = jnp.minimum(places.astype(jnp.int32), values.shape[1] - 2)
    columns = jnp.arange(values.shape[0])
    fraction = (places - below)[..., None]
    return values[columns, below] * (1 - fraction) + values[columns, below + 1] * fraction


def by_products(values: Any, places: Any) -> Any:
    hats = jnp.maximum(1 - jnp.abs(places[..., None] - jnp.arange(values.shape[1])), 0)
    return jnp.einsum("rck,ckw->rcw", hats, values)


def peer_pace(inputs: Any, targets: Any, recipe: Recipe, curves: Callable[[Any, Any], Any]) -> tuple[float, float]:
    random = np.random.default_rng(0)
    terms = np.arange(1, recipe.knots + 1)[:, None]
    basis = np.cos(np.pi * terms * np.linspace(0, 1, recipe.knots)) * terms**-0.8
    widths = [recipe.columns * (1 + recipe.curve_width), *[recipe.width] * recipe.layers, 1]
    shapes = list(pairwise(widths))
    start = {
        "curves": random.normal(0, 0.1, (recipe.columns, recipe.knots, recipe.curve_width)),
        "scales": np.ones(recipe.columns),
        "layers": [(random.normal(0, shape[0] ** -0.5, shape), np.zeros(shape[1])) for shape in shapes],
    }
    inputs = jnp.asarray(inputs)
    targets = jnp.asarray(targets)

    def loss(weights: Any, rows: Any, key: Any) -> Any:
        numbers = inputs[rows]
        places = jnp.clip((numbers + 3) / 6, 0, 1) * (recipe.knots - 1)
        curved = curves(jnp.einsum("tk,ctw->ckw", basis, weights["curves"]), places)
        values = (jnp.concatenate([numbers[..., None], curved], -1) * weights["scales"][:, None]).reshape(BATCH, -1)
        masks = jax.random.bernoulli(key, 1 - recipe.dropout, (recipe.layers, BATCH, recipe.width))
        for (matrix, biases), mask in zip(weights["layers"][:-1], masks, strict=True):
            nets = values @ matrix + biases
            values = nets * jnp.clip(nets / 4 + 0.5, 0, 1) * mask / (1 - recipe.dropout)
        matrix, biases = weights["layers"][-1]
        return jnp.mean(((values @ matrix + biases)[:, 0] - targets[rows]) ** 2)

    def step(state: Any, batch: Any) -> Any:
        weights, first, second = state
        count, rows, key = batch
        error, gradient = jax.value_and_grad(loss)(weights, rows, key)
        first = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, first, gradient)
        second = jax.tree.map(lambda old, new: 0.99 * old + 0.01 * new**2, second, gradient)
        rate = RATE * jnp.minimum((1 - count / STEPS) / 0.7, 1) * jnp.sqrt(1 - 0.99**count) / (1 - 0.9**count)
        weights = jax.tree.map(lambda w, m, v: 0.999 * w - rate * m / (jnp.sqrt(v) + 1e-8), weights, first, second)
        return (weights, first, second), error

    start = jax.tree.map(jnp.asarray, start)
    zeros = jax.tree.map(jnp.zeros_like, start)
    keys = jax.random.split(jax.random.key(0, impl="unsafe_rbg"), STEPS)
    batches = (jnp.arange(1.0, STEPS + 1), jnp.asarray(random.integers(ROWS, size=(STEPS, BATCH))), keys)
    whole = jax.jit(lambda *state: jax.lax.scan(step, state, batches)[1]).lower(start, zeros, zeros).compile()
    began = time.process_time()
    errors = np.asarray(whole(start, zeros, zeros))
    return STEPS * BATCH / (time.process_time() - began), 1 - float(errors[-50:].mean())


@contextmanager
def made_up(columns: int) -> Iterator[tuple[Table, Any, Any]]:
    """A table, with its inputs and targets."""
    inputs = np.random.default_rng(1).normal(size=(ROWS, columns))
    targets = inputs[:, 0] * inputs[:, 1] + np.sin(2 * inputs[:, 2]) + inputs[:, 3]
    targets = (targets - targets.mean()) / targets.std()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        pd.DataFrame(inputs).add_prefix("x").assign(y=targets).to_csv(path, index=False)
        yield Table("made-up", path, "regression", "y", ()), inputs, targets


def against_jax(program: Path) -> None:
    print_header(["Columns", "Hidden layers", "Curves", "Rows a second", "JAX", "Times faster"])
    ratios = []
    for recipe in RECIPES:
        with made_up(recipe.columns) as (table, inputs, targets):
            pace, score = own_pace(program, table, recipe)
        peer, peer_score = max(peer_pace(inputs, targets, recipe, form) for form in (by_gathering, by_products))
        if abs(score - peer_score) > TOLERANCE:
            raise SystemExit(f"not the same work: R² is {score:.3f} here and {peer_score:.3f} in JAX")
        ratios.append(pace / peer)
        shape = [recipe.columns, f"{recipe.layers} of {recipe.width}", f"{recipe.curve_width} on {recipe.knots} knots"]
        print_row([*shape, f"{pace:,.0f}", f"{peer:,.0f}", f"{ratios[-1]:.2f}"])
    print_row(["Mean", "", "", "", "", f"{geometric_mean(ratios):.2f}"])


def muons_share(program: Path) -> None:
    print_header(["Hidden layers", "Muon's share of a step"])
    with made_up(20) as (table, _, _):
        for width, layers in product((64, 128), (2, 3)):
            adam = Recipe(20, layers, width, 2, 32, 0.1)
            turns = ([own_pace(program, table, one)[0] for one in (adam, replace(adam, muon=1))] for _ in range(3))
            print_row([f"{layers} of {width}", f"{median(1 - muon / plain for plain, muon in turns):.0%}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_program(parser)
    program = parser.parse_args().bohta
    against_jax(program)
    print()
    muons_share(program)


if __name__ == "__main__":
    main()
