"""Time one Adam epoch of a 30-32-16-2 ReLU network, batch 32, in bohta, scikit-learn and PyTorch on one core.

The table is the built-in breast-cancer. bohta's time is that of a whole run through its command line, so it also
pays for the actors, the run folder, and scoring the network on all rows after each epoch.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from manifest import Table, add_program, print_header, print_row, train
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

PATH = Path(__file__).parent.parent / "datasets/breast-cancer.csv"
EPOCHS, BATCH, RATE, REPEATS = 100, 32, 0.001, 5

# Seconds, and the training loss at the end.
Timing = tuple[float, float]


def time_bohta(bohta: Path, target: str) -> Timing:
    settings = {"network.hidden": [32, 16], "network.activation": "relu", "data.validation": 0}
    settings |= {"adam.rate": RATE, "adam.batch": BATCH, "adam.beta2": 0.999}
    table = Table("", PATH, "classification", target, ())
    summary = train(bohta, table, "adam", settings, 0, ["--generations", EPOCHS, "--test-fraction", 0])
    return summary["seconds"], summary["front"][0]["training_loss"]


def time_scikit_learn(features: NDArray[np.float32], labels: NDArray[np.intp]) -> Timing:
    """For two classes it has one output, which is a little less work."""
    model = MLPClassifier(
        (32, 16), batch_size=BATCH, learning_rate_init=RATE, max_iter=EPOCHS, n_iter_no_change=EPOCHS, random_state=0
    )
    start = time.perf_counter()
    model.fit(features, labels)
    assert model.n_iter_ == EPOCHS
    return time.perf_counter() - start, model.loss_


def time_pytorch(features: NDArray[np.float32], labels: NDArray[np.intp]) -> Timing:
    """With the fused optimiser and without a DataLoader, which would be slower."""
    torch.manual_seed(0)
    nn, inputs, targets = torch.nn, torch.from_numpy(features), torch.from_numpy(labels)
    model = nn.Sequential(nn.Linear(30, 32), nn.ReLU(), nn.Linear(32, 16), nn.ReLU(), nn.Linear(16, 2))
    optimiser = torch.optim.Adam(model.parameters(), lr=RATE, weight_decay=1e-4, fused=True)
    start = time.perf_counter()
    for _ in range(EPOCHS):
        order = torch.randperm(len(inputs))
        for rows, answers in zip(inputs[order].split(BATCH), targets[order].split(BATCH), strict=True):
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(rows), answers).backward()
            optimiser.step()
    return time.perf_counter() - start, nn.functional.cross_entropy(model(inputs), targets).item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_program(parser)
    bohta = parser.parse_args().bohta
    cells = np.loadtxt(PATH, dtype=str, delimiter=",")
    numbers, labels = cells[1:, :-1].astype(np.float32), np.unique(cells[1:, -1], return_inverse=True)[1]
    features = (numbers - numbers.mean(axis=0)) / numbers.std(axis=0)
    warnings.simplefilter("ignore", ConvergenceWarning)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)

    programs: dict[str, Callable[[], Timing]] = {
        "bohta": lambda: time_bohta(bohta, cells[0, -1]),
        "scikit-learn": lambda: time_scikit_learn(features, labels),
        "PyTorch": lambda: time_pytorch(features, labels),
    }
    with threadpool_limits(1):
        fastest = {name: min(program() for _ in range(REPEATS)) for name, program in programs.items()}
    print_header(["Program", "µs per epoch", "Times bohta's", "Final training loss"])
    for name, (seconds, loss) in fastest.items():
        print_row([name, f"{seconds / EPOCHS * 1e6:.0f}", f"{seconds / fastest['bohta'][0]:.1f}", f"{loss:.4f}"])


if __name__ == "__main__":
    main()
