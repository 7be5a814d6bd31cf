"""Print pymoo.json: ranks, crowding and hypervolume by pymoo, for scores with ties and duplicates."""

import json
import math
import random
from typing import Any

import numpy as np
from pymoo.indicators.hv import HV
from pymoo.operators.survival.rank_and_crowding.metrics import get_crowding_function
from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting

# Losses are 64ths, which single precision holds exactly. The worst lie beyond the reference point.
REFERENCE = (1.0, 20)


def fixture(points: list[tuple[float, int]]) -> dict[str, Any]:
    scores = np.array(points)
    fronts, ranks = NonDominatedSorting().do(scores, return_rank=True)
    crowding = np.zeros(len(points))
    for front in map(np.sort, fronts):
        crowding[front] = get_crowding_function("cd").do(scores[front])
    return {
        "points": points,
        "ranks": ranks.tolist(),
        "crowding": [None if math.isinf(value) else round(value, 12) for value in crowding.tolist()],
        "hypervolume": HV(ref_point=np.array(REFERENCE))(scores) / math.prod(REFERENCE),
    }


def drawn(seed: int) -> list[tuple[float, int]]:
    """Points near a trade-off, on a grid coarse enough for many ties."""
    draw = random.Random(seed)
    sizes = [draw.randrange(0, 23, 1 + seed % 3) for _ in range(4 + 3 * seed)]
    return [((66 - 3 * size + 6 * draw.randrange(1 + seed % 4)) / 64, size) for size in sizes]


CASES = [
    [(0.5, 3)],
    [(0.5, 3)] * 2,
    [(0.5, 3)] * 4,
    [(0.25, 7), (0.5, 7), (0.25, 7), (0.75, 7), (0.25, 7)],
    [(0.125, 9), (0.125, 9), (0.5, 4), (0.5, 4), (0.5, 4), (0.75, 0), (0.75, 0)],
    [(1.0, 1), (0.5, 20), (1.5, 0)],
    *map(drawn, range(14)),
]

if __name__ == "__main__":
    print("[", ",\n".join(json.dumps(fixture(points), separators=(",", ":")) for points in CASES), "]", sep="\n")
