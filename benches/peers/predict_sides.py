"""Both sides of the prediction comparison, in the process that is held to one core."""

import json
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
from numpy.typing import NDArray
from onnx import TensorProto, helper

from .settings import ROOT

MOST_ROWS = 1_000_000


@dataclass
class Case:
    estimator: Any
    session: Any
    # The table's rows, drawn at random. Its numbers are floats, which is all that the graph takes.
    frame: pd.DataFrame
    # Those that the model reads, as the graph takes them.
    columns: dict[str, NDArray[Any]]


case: Case


def load(package: Path, table: str, folder: Path) -> tuple[int, int]:
    """Fits and exports a model, and writes the files of predict.rs. Returns the model's columns and parameters."""
    global case
    sys.path.insert(0, str(package))
    import bohta

    warnings.simplefilter("ignore", bohta.DataWarning)
    frame = pd.read_csv(ROOT / "datasets" / f"{table}.csv")
    target = frame.pop(frame.columns[-1])
    kind = bohta.BohtaRegressor if target.dtype == float else bohta.BohtaClassifier
    estimator = kind().fit(frame, target)
    for ending in ("json", "onnx"):
        estimator.export(folder / f"model.{ending}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(folder / "model.onnx", options)

    numbers = frame.select_dtypes("number").columns
    frame = frame.astype(dict.fromkeys(numbers, "f4")).sample(MOST_ROWS, replace=True, random_state=0)
    frame = frame.reset_index(drop=True)
    columns = {}
    for place, name in enumerate(given.name for given in session.get_inputs()):
        if name in numbers:
            columns[name] = np.ascontiguousarray(frame[name])
            columns[name].tofile(folder / f"{place}.f32")
        else:
            columns[name] = frame[name].to_numpy(object, na_value="")
            (folder / f"{place}.txt").write_text("\n".join(columns[name]) + "\n")
    case = Case(estimator, session, frame, columns)
    return len(columns), estimator.front_[estimator.summary_["chosen"]]["parameters"]


def ort_value(cells: NDArray[Any]) -> Any:
    """Python cannot wrap an array of strings, so a graph makes those."""
    if cells.dtype != object:
        return onnxruntime.OrtValue.ortvalue_from_numpy(cells)
    texts, places = np.unique(cells.astype(str), return_inverse=True)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["texts", "places"], ["cells"])],
        "strings",
        [helper.make_tensor_value_info("places", TensorProto.INT64, cells.shape)],
        [helper.make_tensor_value_info("cells", TensorProto.STRING, cells.shape)],
        [helper.make_tensor("texts", TensorProto.STRING, texts.shape, [text.encode() for text in texts])],
    )
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run_with_ort_values(None, {"places": ort_value(places.reshape(cells.shape))})[0]


def parts(columns: dict[str, NDArray[Any]], rows: int, chunk: int) -> list[dict[str, NDArray[Any]]]:
    spans = [slice(first, min(first + chunk, rows)) for first in range(0, rows, chunk)]
    return [{name: cells[span, None] for name, cells in columns.items()} for span in spans]


def bound(rows: int, chunk: int) -> Callable[[], list[Any]]:
    """As a compiled caller has it: tensors are bound ahead, and nothing is converted to or from Python."""
    bindings = []
    for part in parts(case.columns, rows, chunk):
        bindings.append(binding := case.session.io_binding())
        for name, cells in part.items():
            binding.bind_ortvalue_input(name, ort_value(cells))
        for output in case.session.get_outputs():
            binding.bind_output(output.name)
    # Below the wrapper, whose checks take microseconds.
    run, inner = case.session._sess.run_with_iobinding, [binding._iobinding for binding in bindings]

    def work() -> list[Any]:
        for binding in inner:
            run(binding, None)
        return bindings

    return work


def from_python(caller: str, rows: int, chunk: int) -> Callable[[], NDArray[Any]]:
    """Only the prediction is fetched, as by the estimator's `predict`."""
    run, options = case.session._sess.run, onnxruntime.RunOptions()
    options.only_execute_path_to_fetches = True
    ready, frame = parts(case.columns, rows, chunk), case.frame[:rows].copy()
    kinds = [(name, frame.columns.get_loc(name), cells.dtype) for name, cells in case.columns.items()]

    def converted() -> list[dict[str, NDArray[Any]]]:
        if rows == 1:
            array = frame.to_numpy()
            return [{name: array[:, place, None].astype(kind, copy=False) for name, place, kind in kinds}]
        # onnxruntime spells a NaN among strings as "nan", which the graph takes for a gap.
        return parts({name: np.asarray(frame[name].array) for name in case.columns}, rows, chunk)

    def work() -> NDArray[Any]:
        answers = [run(["prediction"], part, options)[0] for part in (converted() if caller == "frame" else ready)]
        joined: NDArray[Any] = answers[0] if len(answers) == 1 else np.concatenate(answers)
        return joined

    return work


def side(name: str, caller: str, rows: int, chunk: int = 0) -> Callable[[], Any]:
    if name == "onnxruntime":
        return bound(rows, chunk) if caller == "Rust" else from_python(caller, rows, chunk)
    columns = {name: cells[:rows] for name, cells in case.columns.items()}
    predict, given = case.estimator.predict, case.frame[:rows].copy() if caller == "frame" else columns
    return lambda: predict(given)


def prepare(*arguments: Any) -> Callable[[], None]:
    work = side(*arguments)

    def silent() -> None:
        work()

    silent()
    return silent


def answers(name: str, caller: str, rows: int, chunk: int = 0) -> NDArray[np.float64]:
    """In the form that predict.rs writes. Only a compiled caller gets probabilities."""
    outputs = [side(name, caller, rows, chunk)()]
    if caller == "Rust":
        chunks = [[output.numpy() for output in binding.get_outputs()] for binding in outputs[0]]
        outputs = [np.concatenate(output) for output in zip(*chunks, strict=True)]
    if labels := case.session.get_modelmeta().custom_metadata_map.get("labels"):
        outputs[0] = pd.Index(json.loads(labels)).get_indexer(outputs[0].ravel())
    return np.concatenate([output.ravel() for output in outputs], dtype=np.float64)
