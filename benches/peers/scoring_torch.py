"""A population's losses in PyTorch.

Options: `compiled` goes through torch.compile, which needs a C++ compiler.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import torch

from .networks import Array, Form, Layer, Shape, activate, mean_loss, row_chunks, tally, total

if TYPE_CHECKING:
    from .scoring import Case


def forms(shape: Shape) -> list[Form]:
    return [Form()]


def activate_in_place(activation: str, layer: Layer, nets: Array) -> Array:
    match activation:
        case "sigmoid":
            return nets.sigmoid_()
        case "tanh":
            return nets.tanh_()
        case "relu":
            return nets.relu_()
        case "prelu":
            return torch.prelu(nets.flatten(0, 1)[None], layer.slopes_below.flatten()).view(nets.shape)
        case "two-slope":
            return (nets * layer.slopes_above).addcmul_(nets.clamp_max_(0), layer.slopes_below - layer.slopes_above)
    return nets


def prepare(case: "Case", form: Form) -> Callable[[], Array]:
    shape, activations, options = case.shape, case.shape.activations, form.options

    def on_chunk(layers: list[Layer], values: Array, wanted: Array) -> list[Array]:
        for depth, (activation, layer) in enumerate(zip(activations, layers, strict=True)):
            if "compiled" not in options:
                if depth == 0:
                    nets = torch.addmm(layer.biases.flatten(0, 1), layer.weights.flatten(0, 1), values)
                    nets = nets.view(*layer.biases.shape[:2], -1)
                else:
                    nets = torch.baddbmm(layer.biases, layer.weights, values)
                values = activate_in_place(activation, layer, nets)
                continue
            if "unrolled" in options or ("summed" in options and depth == len(layers) - 1):
                nets = sum(layer.weights[..., at, None] * values[..., at, None, :] for at in range(values.shape[-2]))
            else:
                nets = layer.weights @ values
            values = activate(torch, activation, layer, nets + layer.biases)
        return tally(torch, shape.loss, values, wanted)

    # Otherwise the earlier shapes count towards the limit on recompiling.
    torch.compiler.reset()
    work = torch.compile(on_chunk, dynamic=False, fullgraph=True) if "compiled" in options else on_chunk
    networks = len(case.layers[0].weights)
    step = form.networks or networks
    groups = [
        [Layer(*(torch.tensor(part[start : start + step]) for part in layer)) for layer in case.layers]
        for start in range(0, networks, step)
    ]
    chunks = [(torch.tensor(x), torch.tensor(y)) for x, y in row_chunks(case.features, case.wanted, form.rows)]
    actual = torch.tensor(case.wanted.sum(1))

    def losses() -> Array:
        with torch.inference_mode():
            sums = [total([work(group, *chunk) for chunk in chunks]) for group in groups]
            return mean_loss(torch, [torch.cat(part) for part in zip(*sums, strict=True)], actual, shape.rows).numpy()

    return losses
