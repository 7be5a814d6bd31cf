"""Metrics, weights, groups and thresholds, against scikit-learn."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from bohta import BohtaClassifier, BohtaRegressor, _bohta
from conftest import bohta as program
from joblib import cpu_count, parallel_config
from sklearn import metrics
from sklearn.datasets import make_classification

QUICK = {"recipes.work": 0.01, "recipes.folds": 3}
X, Y = make_classification(400, 5, weights=[0.85], flip_y=0.1, class_sep=0.7, random_state=0)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_summarys_metrics_are_scikit_learns(classes: int, tmp_path: Path) -> None:
    random = np.random.default_rng(classes)
    amounts = 100 * X[:, 0] + 60 * random.normal(size=len(X))
    labels = np.digitize(amounts, [80, 150][: classes - 1])
    frame = pd.DataFrame(X.round(1)).add_prefix("x").assign(w=random.uniform(0.1, 5, len(X)))
    frame["y"] = labels if classes else amounts
    frame[:250].to_csv(tmp_path / "train.csv", index=False)
    frame[250:].to_csv(tmp_path / "test.csv", index=False)
    flags = ["--test", tmp_path / "test.csv", "--weight", "w", "--set", "recipes.work=0.01", "--out", tmp_path / "run"]
    summary = json.loads(program("train", tmp_path / "train.csv", *flags, "--json"))
    printed = program("predict", tmp_path / "run", tmp_path / "test.csv", *(["--probabilities"] if classes else []))
    answers = np.loadtxt(printed.splitlines()[1:], delimiter=",", ndmin=2)
    truth = frame["y"][250:]
    weighed = {"sample_weight": frame["w"][250:]}
    if classes:
        ranked = (truth, answers[:, 2]) if classes == 2 else (np.eye(3)[truth], answers[:, 1:])
        expected = {
            "macro_f1": metrics.f1_score(truth, answers[:, 0], average="macro", **weighed),
            "accuracy": metrics.accuracy_score(truth, answers[:, 0], **weighed),
            "auc": metrics.roc_auc_score(*ranked, **weighed),
            "average_precision": metrics.average_precision_score(*ranked, **weighed),
            "log_loss": metrics.log_loss(truth, answers[:, 1:].astype(np.float32), **weighed),
        }
    else:
        expected = {
            "r2": metrics.r2_score(truth, answers[:, 0], **weighed),
            "rmse": metrics.root_mean_squared_error(truth, answers[:, 0], **weighed),
            "mae": metrics.mean_absolute_error(truth, answers[:, 0], **weighed),
        }
    assert summary["front"][summary["chosen"]]["test_metrics"] == pytest.approx(expected, rel=1e-4)


def test_the_most_probable_class_is_predicted_unless_a_metric_or_a_threshold_asks_otherwise() -> None:
    model = BohtaClassifier(settings=QUICK).fit(X, Y)
    rarer = model.predict_proba(X)[:, 1]
    assert list(model.predict(X)) == list(rarer > 0.5)
    for threshold in [0.2, 0.7]:
        assert list(model.set_params(threshold=threshold).predict(X)) == list(rarer >= threshold)

    leaning = BohtaClassifier(settings=QUICK, metric="macro-f1").fit(X, Y)
    threshold = leaning.summary_["class_rule"]["threshold"]
    assert threshold < 0.4
    assert list(leaning.predict(X)) == list(leaning.predict_proba(X)[:, 1] >= threshold)
    with pytest.raises(ValueError, match="the metric auc does not suit a regression"):
        BohtaRegressor(metric="auc").fit(X, X[:, 0])


def test_weights_groups_and_an_order_reach_the_search() -> None:
    heavy = np.arange(len(X)) % 2 == 0
    target = np.where(heavy, X[:, 0], -X[:, 0])
    model = BohtaRegressor(settings=QUICK, ordered_by="rows")
    model.fit(X, target, sample_weight=np.where(heavy, 100, 1), groups=[f"g{row // 4}" for row in range(len(X))])
    assert model.score(X, X[:, 0]) > 0.8
    sampling = model.summary_["sampling"]
    assert [sampling["group"], sampling["ordered_by"], sampling["weight"]] == ["groups", ["rows"], "sample_weight"]
    assert model.summary_["columns"] == model.n_features_in_ == 5


def test_n_jobs_counts_as_in_scikit_learn(monkeypatch: pytest.MonkeyPatch) -> None:
    def threads(n_jobs: int | None) -> Any:
        def refuse(_: Any, settings: str) -> None:
            raise LookupError(json.loads(settings)["threads"])

        monkeypatch.setattr(_bohta, "train", refuse)
        with pytest.raises(LookupError) as raised:
            BohtaClassifier(n_jobs=n_jobs).fit(X, Y)
        return raised.value.args[0]

    assert [threads(n_jobs) for n_jobs in [None, 3, -1, -2]] == [1, 3, cpu_count(), max(1, cpu_count() - 1)]
    with parallel_config(n_jobs=2):
        assert threads(None) == 2


def test_a_fit_starts_from_the_recipes_of_an_earlier_one(tmp_path: Path) -> None:
    earlier = BohtaClassifier(settings=QUICK, run_dir=tmp_path / "run").fit(X, Y)
    later = BohtaClassifier(settings=QUICK, start_from=tmp_path / "run").fit(X, Y)
    assert later.summary_["digest"] != earlier.summary_["digest"]
    with pytest.raises(ValueError, match="evolves weights"):
        BohtaClassifier("adam", start_from=tmp_path / "run").fit(X, Y)
