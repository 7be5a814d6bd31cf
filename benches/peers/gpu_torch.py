"""bohta's PSO in batched PyTorch. The table and the swarm stay on the GPU, and only the final loss comes back.

Options: `compiled` goes through torch.compile, which fuses the output layer and the loss with the sigmoid before them.
`unrolled` also writes the first layer as products and a sum, so that no hidden neuron need reach memory.
"""

from collections.abc import Callable

import torch

from .networks import Array, Form, Shape, tally, unpack
from .pso import Outcome, Task

device = torch.device("cpu")


def take(adapter: str, software: bool) -> str | None:
    """Moves all later work to the adapter's device and names it, if PyTorch has it. A software adapter's is the CPU."""
    global device
    if software:
        return "the CPU"
    for place in range(torch.cuda.device_count()):
        if (name := str(torch.cuda.get_device_name(place))).lower() in adapter.lower():
            device = torch.device("cuda", place)
            return name
    return None


def forms(shape: Shape, cores: int) -> list[Form]:
    return [Form(0), Form(10), Form(0, 0, ("compiled",)), Form(0, 0, ("compiled", "unrolled"))]


def scorer(task: Task, form: Form) -> Callable[[Array], Array]:
    assert task.shape.activations == ["sigmoid", "sigmoid"]
    features, wanted = (torch.tensor(values, device=device) for values in (task.features, task.wanted))

    def losses(genes: Array) -> Array:
        first, last = unpack(genes, task.shape.widths)
        if "unrolled" in form.options:
            nets = sum((first.weights[..., at, None] * features[at] for at in range(len(features))), first.biases)
        else:
            # One product for all the networks.
            nets = torch.addmm(first.biases.flatten(0, 1), first.weights.flatten(0, 1), features)
            nets = nets.view(len(genes), -1, task.shape.rows)
        if "compiled" in form.options:
            nets = (last.weights.mT * nets.sigmoid()).sum(1, keepdim=True) + last.biases
        else:
            nets = torch.baddbmm(last.biases, last.weights, nets.sigmoid_())
        return tally(torch, task.shape.loss, nets.sigmoid(), wanted)[0] / task.shape.rows

    work = torch.compile(losses, dynamic=False, fullgraph=True) if "compiled" in form.options else losses
    return lambda genes: torch.cat([work(group) for group in genes.split(form.networks or len(genes))])


def loss_of_bohtas(task: Task, form: Form) -> float:
    return float(scorer(task, form)(torch.tensor(task.genes, device=device).tile(task.population, 1))[-1])


def prepare(task: Task, form: Form) -> Callable[[int, int], Outcome]:
    losses, swarm = scorer(task, form), task.swarm

    def run(seed: int, generations: int) -> Outcome:
        torch.manual_seed(seed)
        genes = torch.empty(task.population, len(task.genes), device=device).uniform_(-1, 1)
        bests, best_losses, velocity = genes, losses(genes), torch.zeros_like(genes)
        inertia, evaluations = torch.tensor(swarm["inertia"]), len(genes)
        for _ in range(generations):
            # Indexing by a single number would wait for the GPU.
            leader = bests.index_select(0, best_losses.argmin(0, keepdim=True))
            velocity *= inertia
            velocity.addcmul_(torch.rand_like(genes), bests - genes, value=swarm["personal_pull"])
            velocity.addcmul_(torch.rand_like(genes), leader - genes, value=swarm["global_pull"])
            genes = (genes + velocity.clamp_(-swarm["top_speed"], swarm["top_speed"])).clamp_(-task.bound, task.bound)
            now = losses(genes)
            bests, best_losses = torch.where((now < best_losses)[:, None], genes, bests), now.minimum(best_losses)
            inertia, evaluations = task.next_inertia(torch, inertia), evaluations + len(genes)
        return Outcome(evaluations, evaluations * task.shape.rows, float(best_losses.min()))

    # The clock must not see the compiler.
    run(0, 1)
    return run
