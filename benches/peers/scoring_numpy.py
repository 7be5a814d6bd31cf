"""A population's losses in NumPy, which is bound by its passes over memory, and so makes as few as it can."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from .networks import Array, Form, Layer, Shape, mean_loss, row_chunks, tally, total

if TYPE_CHECKING:
    from .scoring import Case


def forms(shape: Shape) -> list[Form]:
    return [Form()]


def by_tanh(activations: Sequence[str], layers: Sequence[Layer]) -> list[Layer]:
    """A sigmoid is ½ + ½ tanh(x ÷ 2), and the weights on either side can take in those halves."""
    changed = []
    for before, activation, layer in zip(["", *activations], activations, layers, strict=False):
        weights, biases = layer.weights, layer.biases
        if before == "sigmoid":
            weights = weights / 2
            biases = biases + weights.sum(-1, keepdims=True)
        if activation == "sigmoid":
            weights, biases = weights / 2, biases / 2
        changed.append(layer._replace(weights=weights, biases=biases))
    return changed


def bend(nets: Array, below: Array, above: Array) -> None:
    """Applies two slopes in place. np.where is several times slower on signs that cannot be predicted."""
    negative = np.minimum(nets, 0)
    negative *= below - above
    if not np.isscalar(above):
        nets *= above
    nets += negative


def outputs(activations: Sequence[str], layers: Sequence[Layer], values: Array) -> Array:
    """The first layer has its biases among its weights, and `values` a row of ones for them."""
    for depth, (activation, layer) in enumerate(zip(activations, layers, strict=True)):
        if depth == 0:
            values = (layer.weights.reshape(-1, len(values)) @ values).reshape(*layer.weights.shape[:-1], -1)
        else:
            values = layer.weights @ values
            values += layer.biases
        match activation:
            case "sigmoid" | "tanh":
                np.tanh(values, out=values)
            case "relu":
                np.maximum(values, 0, out=values)
            case "prelu" | "two-slope":
                bend(values, layer.slopes_below, 1 if activation == "prelu" else layer.slopes_above)
    return 0.5 + 0.5 * values if activations[-1] == "sigmoid" else values


def scorer(shape: Shape, form: Form, features: Array, wanted: Array) -> Callable[[list[Layer]], Array]:
    chunks = row_chunks(np.vstack([np.ones_like(features[:1]), features]), wanted, form.rows)
    activations, actual = shape.activations, wanted.sum(1)

    def losses(layers: list[Layer]) -> Array:
        first, *rest = by_tanh(activations, layers)
        layers = [first._replace(weights=np.concatenate([first.biases, first.weights], -1)), *rest]
        step, sums = form.networks or len(first.weights), []
        for start in range(0, len(first.weights), step):
            some = [Layer(*(part if part is None else part[start : start + step] for part in one)) for one in layers]
            sums.append(total([tally(np, shape.loss, outputs(activations, some, x), y) for x, y in chunks]))
        return mean_loss(np, [np.concatenate(part) for part in zip(*sums, strict=True)], actual, shape.rows)

    return losses


def prepare(case: "Case", form: Form) -> Callable[[], Array]:
    losses = scorer(case.shape, form, case.features, case.wanted)
    return lambda: losses(case.layers)
