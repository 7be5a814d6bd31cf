"""One `bohta train`, and what a peer needs from its folder: the encoded rows, the settings and the networks."""

import json
import struct
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .measure import Sample
from .networks import Array
from .process import run_program
from .settings import Settings, scratch


@dataclass(frozen=True)
class Rows:
    # One column for each row.
    features: Array
    # A number, or the place of a class.
    targets: Array


@dataclass(frozen=True)
class Run:
    summary: dict[str, Any]
    scenario: dict[str, Any]
    # The layers of each member of the front, as the model file has them.
    front: list[list[dict[str, Any]]]
    training: Rows
    validation: Rows


def train(settings: Settings, arguments: Sequence[object], seed: int, cores: int = 1) -> Sample:
    """Times the whole process, journal on. The result is a `Run`."""
    with scratch() as folder:
        flags = ["--seed", seed, "--threads", cores, "--out", folder / "run", "--json", "--quiet"]
        sample = run_program(settings, "bohta", ["train", *arguments, *flags], cores)
        summary = json.loads(sample.result)
        scenario = tomllib.loads((folder / "run/scenario.toml").read_text())
        front = [member["layers"] for member in json.loads((folder / "run/model.json").read_text())["front"]]
        _, training, validation, *_ = frames((folder / "run/data.bin").read_bytes())
    inputs = len(training) // 4 // summary["training_rows"] - 1
    return Sample(sample.seconds, Run(summary, scenario, front, rows(training, inputs), rows(validation, inputs)))


def frames(file: bytes) -> list[bytes]:
    """See docs/run-folder.md."""
    payloads, place = [], 0
    while place < len(file):
        length, _checksum = struct.unpack_from("<QI", file, place)
        place += 12 + length
        payloads.append(file[place - length : place])
    return payloads


def rows(payload: bytes, inputs: int) -> Rows:
    values = np.frombuffer(payload, "<f4")
    count = len(values) // (inputs + 1)
    return Rows(values[count:].reshape(count, inputs).T.copy(), values[:count].copy())
