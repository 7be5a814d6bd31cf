"""What the tests of the exports, the workbooks and the estimators share."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

PROGRAM = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[2] / "target")).resolve() / "debug" / "bohta"
LABELS = ['say "hi" */', "Grüße \\ ??/", "@ 100%"]


def bohta(*arguments: object, status: int = 0) -> str:
    """What the program prints: on standard output, or on standard error if it is to fail."""
    done = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr if status else done.stdout


def awkward(rows: int, seed: int) -> pd.DataFrame:
    """Every kind of input, with gaps, a gap code and awkward names. `amount` and `label` depend on all of them."""
    random = np.random.default_rng(seed)
    start, steps = np.datetime64("1965-01-01T00:00"), random.integers(0, 70 * 365 * 24 * 60, rows)
    cities = random.choice(["São Paulo", "McAllen", 'a "b" */ c', "ZÜRICH"], rows).astype(object)
    cities[:8] = [f"rare {seed} {place}" for place in range(8)]
    frame = pd.DataFrame(
        {
            'größe "cm" */': random.integers(-300, 300, rows) / 64,
            "int": np.round(random.lognormal(0, 2, rows) * 16) / 16,
            "INT": random.choice([True, False], rows),
            "prediction": cities,
            "v1": start + steps.astype("timedelta64[m]"),
        }
    )
    size, tail, flag, city, when = (frame[name] for name in frame)
    amount = size + np.arcsinh(tail) + 2 * flag + 3 * (city == "McAllen") + when.dt.month / 4 + when.dt.hour / 8
    frame = frame.astype({"INT": object}).mask(random.random(frame.shape) < 0.06)
    frame.iloc[20::25, 0] = -999
    return frame.assign(amount=amount, label=pd.qcut(amount, [0, 0.6, 0.9, 1], labels=LABELS).astype(str))
