"""A population's losses in JAX.

Options: `tanh` computes the sigmoid from tanh. `summed` writes a narrow output layer as products and a sum, which XLA
fuses with the activation before it. `unrolled` does so for every layer. `joined` makes one product of all first layers.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import numpy as np

from .networks import Array, Form, Layer, Shape, activate, mean_loss, row_chunks, tally, total

if TYPE_CHECKING:
    from .scoring import Case


def compiler_options(form: Form) -> dict[str, object]:
    # XLA's default is 256 bits even where there are 512.
    options: dict[str, object] = {"xla_cpu_prefer_vector_width": 512}
    return options | ({"xla_cpu_experimental_ynn_fusion_type": ""} if "no-ynn" in form.options else {})


def forms(shape: Shape) -> list[Form]:
    return [Form(1, 0, ("tanh",)), Form(8, 512, ("tanh",))]


def outputs(shape: Shape, form: Form, layers: list[Layer], values: Array) -> Array:
    for depth, (activation, layer) in enumerate(zip(shape.activations, layers, strict=True)):
        if "unrolled" in form.options or ("summed" in form.options and depth == len(layers) - 1):
            nets = sum(layer.weights[..., at, None] * values[..., at, None, :] for at in range(values.shape[-2]))
        elif "joined" in form.options and depth == 0:
            nets = (layer.weights.reshape(-1, len(values)) @ values).reshape(*layer.biases.shape[:-1], -1)
        else:
            nets = layer.weights @ values
        by_tanh = activation == "sigmoid" and "tanh" in form.options
        values = activate(jnp, "sigmoid by tanh" if by_tanh else activation, layer, nets + layer.biases)
    return values


def pack(features: Array, wanted: Array, form: Form) -> list[tuple[Array, Array]]:
    """A stack of the whole chunks of rows, and a stack of one for the rest."""
    chunks = row_chunks(features, wanted, form.rows)
    stacks = [[chunk for chunk in chunks if chunk[0].shape == size] for size in {chunk[0].shape for chunk in chunks}]
    return [(jnp.stack([chunk[0] for chunk in stack]), jnp.stack([chunk[1] for chunk in stack])) for stack in stacks]


def losses(shape: Shape, form: Form, layers: list[Layer], stacks: list[tuple[Array, Array]], actual: Array) -> Array:
    def on_chunk(chunk: tuple[Array, Array]) -> Array:
        def on_networks(layers: list[Layer]) -> list[Array]:
            return tally(jnp, shape.loss, outputs(shape, form, layers, chunk[0]), chunk[1])

        if form.networks == 0:
            return on_networks(layers)
        return jax.lax.map(on_networks, layers, batch_size=form.networks if form.networks > 1 else None)

    sums = total([[part.sum(0) for part in jax.lax.map(on_chunk, stack)] for stack in stacks])
    return mean_loss(jnp, sums, actual, shape.rows)


def prepare(case: "Case", form: Form) -> Callable[[], Array]:
    compiled = jax.jit(losses, static_argnums=(0, 1), compiler_options=compiler_options(form))
    arguments = jax.device_put((case.layers, pack(case.features, case.wanted, form), case.wanted.sum(1)))
    compiled = compiled.lower(case.shape, form, *arguments).compile()
    return lambda: np.asarray(compiled(*arguments))
