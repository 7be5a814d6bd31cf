"""What a user would otherwise train on a table: a linear model, scikit-learn's MLP, the same tuned, and CatBoost."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, r2_score
from sklearn.neural_network import MLPClassifier, MLPRegressor

SHAPES = [(16,), (64,), (128,), (32, 32), (64, 64), (128, 64)]
TRIALS = 10


def score(task: str, truth: NDArray[Any], predicted: NDArray[Any]) -> float:
    """R², or macro F1 over the classes that the truth has."""
    if task == "regression":
        return float(r2_score(truth, predicted.astype(float)))
    return float(f1_score(truth, predicted, labels=np.unique(truth), average="macro", zero_division=0))


class Problem:
    """One split, one-hot encoded, filled with medians and standardised by the known rows."""

    def __init__(self, task: str, known: pd.DataFrame, unseen: pd.DataFrame, target: str, seed: int) -> None:
        self.task, self.seed, self.classifies = task, seed, task == "classification"
        inputs = pd.get_dummies(known.drop(columns=target), dtype=float)

        def encode(rows: pd.DataFrame) -> Any:
            dense = pd.get_dummies(rows.drop(columns=target), dtype=float).reindex(columns=inputs.columns, fill_value=0)
            centred = dense.fillna(inputs.median()) - inputs.mean()
            return (centred / inputs.std(ddof=0).replace(0, 1)).fillna(0).to_numpy(np.float32)

        self.x, self.unseen = encode(known), encode(unseen)
        self.y, self.truth = known[target].to_numpy(), unseen[target].to_numpy()
        if not self.classifies:
            self.y, self.truth = ((values - self.y.mean()) / self.y.std() for values in (self.y, self.truth))

    def fit(self, model: Any, rows: Any = slice(None)) -> Any:
        if not self.classifies:
            return model.fit(self.x[rows], self.y[rows])
        _, classes, sizes = np.unique(self.y[rows], return_inverse=True, return_counts=True)
        weights = sizes[classes] ** -0.5
        return model.fit(self.x[rows], self.y[rows], sample_weight=weights / weights.mean())

    def test(self, model: Any) -> float:
        return score(self.task, self.truth, np.ravel(model.predict(self.unseen)))

    def mlp(self, **settings: Any) -> Any:
        return (MLPClassifier if self.classifies else MLPRegressor)(random_state=self.seed, **settings)


def tuned_mlp(problem: Problem) -> Any:
    """The best of some random settings on a quarter of the rows, fitted again on all."""
    draws, judges = np.random.RandomState(problem.seed), np.arange(len(problem.y)) % 4 == 3
    candidates = [
        {
            "hidden_layer_sizes": SHAPES[draws.randint(len(SHAPES))],
            "alpha": 10 ** draws.uniform(-4, 0),
            "learning_rate_init": 10 ** draws.uniform(-3, -2),
            "max_iter": min(max(1_000_000 // len(problem.y), 40), 300),
        }
        for _ in range(TRIALS)
    ]

    def merit(settings: dict[str, Any]) -> float:
        model = problem.fit(problem.mlp(**settings), ~judges)
        return score(problem.task, problem.y[judges], model.predict(problem.x[judges]))

    return problem.fit(problem.mlp(**max(candidates, key=merit)))


def catboost(problem: Problem) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    kind = CatBoostClassifier if problem.classifies else CatBoostRegressor
    return problem.fit(kind(random_seed=problem.seed, thread_count=1, silent=True, allow_writing_files=False))


def parameters_of(model: Any) -> int | None:
    return sum(part.size for part in model.coefs_ + model.intercepts_) if hasattr(model, "coefs_") else None


PEERS: dict[str, Callable[[Problem], Any]] = {
    "Logistic or ridge regression": lambda on: on.fit(LogisticRegression(max_iter=500) if on.classifies else Ridge()),
    "scikit-learn's MLP": lambda on: on.fit(on.mlp()),
    f"The same, tuned over {TRIALS} trials": tuned_mlp,
    "CatBoost": catboost,
}
