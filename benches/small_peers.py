"""emlearn's trees, forests and MLPs, each tuned to a limit on the bytes that it links to for a Cortex-M0+.

The peers get their inputs ready scaled, one-hot and without gaps, for no bytes. scikit-learn makes their predictions.
"""

import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import emlearn
import numpy as np
import pandas as pd
from emlearn.net import c_generate_net_loadable
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import RFE
from sklearn.metrics import f1_score, root_mean_squared_error
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

LINK = "arm-none-eabi-gcc -mcpu=cortex-m0plus -mthumb -Os -ffunction-sections -fdata-sections -Wl,--gc-sections -w"
WIDEST_LAYER = 64
MLP_STEPS = 2500


@dataclass(frozen=True)
class Sized:
    bytes: int
    error: float


@cache
def linked_bytes(code: str) -> int:
    with TemporaryDirectory() as folder:
        Path(folder, "main.c").write_text(code)
        flags = ["-nostartfiles", "--specs=nano.specs", "--specs=nosys.specs", f"-I{emlearn.includedir}"]
        subprocess.run([*LINK.split(), *flags, "main.c", "-lm"], cwd=folder, check=True, capture_output=True)
        text, data, *_ = subprocess.check_output(["arm-none-eabi-size", "a.out"], cwd=folder).splitlines()[1].split()
    return int(text) + int(data)


def program(model: Any, method: str) -> str:
    """A program that only asks for one answer."""
    inputs = model.n_features_in_
    if method == "mlp":
        # A class needs no probabilities.
        activations = ["relu"] * (len(model.coefs_) - 1) + ["identity"]
        code = c_generate_net_loadable(activations, model.coefs_, model.intercepts_, "m")
        kind = "float"
        answer = f"eml_net_infer(&m, in, {inputs})"
    else:
        code = emlearn.convert(model, method=method).save(name="m", include_proba=False)
        kind = "int16_t"
        # A lone tree needs no vote, and no floating-point mean.
        is_lone = method == "inline" and not hasattr(model, "estimators_")
        answer = f"m_tree_0(in, {inputs})" if is_lone else f"m_predict(in, {inputs})"
    return f"{code}\n{kind} in[{inputs}]; volatile __typeof__({answer}) out; void _start(void) {{ out = {answer}; }}"


def splits_in(model: Any) -> int:
    return sum(int(tree.get_n_leaves()) - 1 for tree in getattr(model, "estimators_", [model]))


@dataclass
class Peers:
    known: pd.DataFrame
    unseen: pd.DataFrame
    target: str
    is_regression: bool

    @cached_property
    def inputs(self) -> tuple[Any, Any]:
        """Of the known and the unseen rows, standardised."""
        known = pd.get_dummies(self.known.drop(columns=self.target), dtype=float)
        unseen = pd.get_dummies(self.unseen.drop(columns=self.target), dtype=float)
        frames = [known, unseen.reindex(columns=known.columns, fill_value=0)]
        scaled = [(frame.fillna(known.median()) - known.mean()) / known.std().replace(0, 1) for frame in frames]
        return scaled[0].to_numpy(), scaled[1].to_numpy()

    @cached_property
    def integers(self) -> tuple[Any, Any]:
        known, unseen = self.inputs
        factor = 32_000 / np.abs(known).max(axis=0).clip(1)
        return (known * factor).round(), (unseen * factor).round().clip(-32_767, 32_767)

    @cached_property
    def targets(self) -> Any:
        """A number is standardised."""
        known = self.known[self.target]
        return ((known - known.mean()) / known.std() if self.is_regression else known).to_numpy()

    def fitted(self, model: Any, inputs: Any, rows: Any = slice(None)) -> Any:
        """Classes weigh as in bohta, by the inverse square root of their share."""
        counts = self.known[self.target].map(self.known[self.target].value_counts()).to_numpy()
        weights = np.ones(len(counts)) if self.is_regression else counts**-0.5 / np.mean(counts**-0.5)
        return clone(model).fit(inputs[rows], self.targets[rows], sample_weight=weights[rows])

    def error(self, truth: Any, answers: Any) -> float:
        if self.is_regression:
            return float(root_mean_squared_error(truth, answers))
        return 1 - float(f1_score(truth, answers, average="macro"))

    def test_error(self, answers: Any) -> float:
        known = self.known[self.target]
        return self.error(
            self.unseen[self.target], known.mean() + known.std() * answers if self.is_regression else answers
        )

    def ranked(self, models: list[Any], inputs: Any) -> list[Any]:
        """By their error on a quarter of the known rows."""
        held = np.arange(len(inputs)) % 4 == 0
        return sorted(
            models,
            key=lambda model: self.error(self.targets[held], self.fitted(model, inputs, ~held).predict(inputs[held])),
        )

    def trees(self, count: int, leaves: int, max_features: float | str = 0.6) -> Any:
        if count == 1:
            tree = DecisionTreeRegressor if self.is_regression else DecisionTreeClassifier
            return tree(max_leaf_nodes=leaves, random_state=0)
        forest = RandomForestRegressor if self.is_regression else RandomForestClassifier
        return forest(count, max_leaf_nodes=leaves, max_features=max_features, random_state=0)

    def splits_within(self, count: int, method: str) -> Callable[[int], float]:
        """How many splits a limit has room for, by a line through the sizes of two small models."""
        models = [self.fitted(self.trees(count, leaves), self.integers[0], slice(600)) for leaves in [6, 40]]
        small, large = (linked_bytes(program(model, method)) for model in models)
        per_split = (large - small) / (splits_in(models[1]) - splits_in(models[0]))
        return lambda limit: splits_in(models[0]) + (limit - small) / per_split

    def tuned_trees(self, counts: list[int], limits: list[int]) -> Iterator[Sized | None]:
        known, unseen = self.integers
        methods = ["inline", "loadable"] if known.shape[1] <= 127 else ["inline"]
        rooms = {method: self.splits_within(counts[0], method) for method in methods}
        for limit in limits:
            method = max(methods, key=lambda method: rooms[method](limit))
            room = rooms[method](limit)
            shares = [1, 2, 4, 8, 16, 32] if counts == [1] else [1]
            shapes = [(count, int(room / count / share) + 1) for count in counts for share in shares]
            features: list[float | str] = [0.6] if counts == [1] else [0.6, "sqrt"]
            models = [self.trees(*shape, tried) for shape in shapes if shape[1] >= 3 for tried in features]
            found = None
            for model in self.ranked(models, known):
                while found is None and model.max_leaf_nodes >= 2:
                    fitted = self.fitted(model, known)
                    size = linked_bytes(program(fitted, method))
                    if size <= limit:
                        found = Sized(size, self.test_error(fitted.predict(unseen)))
                    model.max_leaf_nodes = int(model.max_leaf_nodes * min(limit / size, 0.97))
            yield found

    def mlp(self, hidden: tuple[int, ...], alpha: float, steps: int = MLP_STEPS) -> Any:
        epochs = max(1, steps * 128 // len(self.known))
        settings = {"alpha": alpha, "batch_size": 128, "learning_rate_init": 0.005, "max_iter": epochs}
        mlp = MLPRegressor if self.is_regression else MLPClassifier
        return mlp(hidden_layer_sizes=hidden, n_iter_no_change=epochs, random_state=0, **settings)

    def tuned_mlps(self, limits: list[int]) -> Iterator[Sized | None]:
        known, unseen = self.inputs
        probe = self.fitted(self.mlp((2, 2), 0, 1), known)

        def weights(hidden: tuple[int, ...]) -> int:
            widths = [known.shape[1], *hidden, probe.n_outputs_]
            return sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))

        code = linked_bytes(program(probe, "mlp")) - 4 * weights((2, 2)) + 32
        for limit in limits:
            shapes = [[(width,) * depth for width in range(2, WIDEST_LAYER + 1)] for depth in [1, 2]]
            fitting = [[hidden for hidden in alike if code + 4 * weights(hidden) <= limit] for alike in shapes]
            models = [self.mlp(alike[-1], alpha) for alike in fitting if alike for alpha in [0.01, 0.3]]
            fitted = (self.fitted(model, known) for model in self.ranked(models, known))
            sized = (Sized(linked_bytes(program(one, "mlp")), self.test_error(one.predict(unseen))) for one in fitted)
            yield next((one for one in sized if one.bytes <= limit), None)

    def tuned(self, limits: list[int]) -> dict[str, list[Sized | None]]:
        """Each kind of peer at each limit, unless none fits."""
        return {
            "tree": list(self.tuned_trees([1], limits)),
            "forest": list(self.tuned_trees([3, 9, 27], limits)),
            "MLP": list(self.tuned_mlps(limits)),
        }

    def forest_on(self, columns: int) -> float:
        """The error of scikit-learn's default forest on columns picked by recursive elimination."""
        both = pd.concat([self.known, self.unseen]).drop(columns=self.target)
        coded = both.apply(lambda cells: cells if cells.dtype.kind in "if" else cells.astype("category").cat.codes)
        known, unseen = np.split(coded.to_numpy(float), [len(self.known)])
        forest = (RandomForestRegressor if self.is_regression else RandomForestClassifier)(random_state=0)
        ranker = clone(forest).set_params(n_estimators=30, max_features="sqrt")
        kept = (
            RFE(ranker, n_features_to_select=columns, step=1 + known.shape[1] // 20).fit(known, self.targets).support_
        )
        return self.test_error(self.fitted(forest, known[:, kept]).predict(unseen[:, kept]))
