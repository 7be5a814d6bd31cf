"""Write scipy.json: samples with and without ties, and what SciPy, scikit-posthocs and statsmodels make of them."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import scikit_posthocs
from scipy import stats
from statsmodels.stats.diagnostic import normal_ad
from statsmodels.stats.multitest import multipletests

# Seeds, methods, decimals and the gap between methods. They reach each of Wilcoxon's three ways to a p-value.
SHAPES = {
    "few with ties": (9, 3, 0, 0.8),
    "many with ties": (30, 5, 0, 0.3),
    "no ties": (30, 4, 6, 0.3),
    "large": (60, 3, 6, 0.1),
    "far apart": (20, 8, 1, 0.9),
}


def case(values: np.ndarray) -> dict[str, object]:
    columns = list(values.T)
    seeds, methods = values.shape
    ranks = stats.rankdata(-values, axis=1).mean(axis=0)
    error = np.sqrt(methods * (methods + 1) / (6 * seeds))
    nemenyi = scikit_posthocs.posthoc_nemenyi_friedman(values).to_numpy()
    places = list(combinations(range(methods), 2))
    signed = [stats.wilcoxon(columns[a], columns[b]) for a, b in places]
    holm = multipletests([test.pvalue for test in signed], method="holm")[1]

    def test(result: tuple[float, float]) -> dict[str, float]:
        return {"statistic": result[0], "p": result[1]}

    def standing(place: int, column: np.ndarray) -> dict[str, object]:
        names = ["min", "lower_quartile", "median", "upper_quartile", "max"]
        normality = (stats.anderson(column, method="interpolate").statistic, normal_ad(column)[1])
        return dict(zip(names, np.percentile(column, [0, 25, 50, 75, 100]), strict=True)) | {
            "mean": column.mean(),
            "deviation": column.std(ddof=1),
            "mean_rank": ranks[place],
            "anderson_darling": test(normality),
        }

    def pair(place: int, a: int, b: int) -> dict[str, object]:
        gains, losses = (stats.wilcoxon(columns[i], columns[j], alternative="greater")[0] for i, j in [(a, b), (b, a)])
        return {
            "nemenyi_p": nemenyi[a, b],
            "unadjusted_p": 2 * stats.norm.sf(abs(ranks[a] - ranks[b]) / error),
            "wilcoxon": test(signed[place]),
            "wilcoxon_holm_p": holm[place],
            "rank_biserial": (gains - losses) / (gains + losses),
            "paired_t": test(stats.ttest_rel(columns[a], columns[b])),
            "student_t": test(stats.ttest_ind(columns[a], columns[b])),
        }

    friedman = stats.friedmanchisquare(*columns)
    expected = {
        "friedman_statistic": friedman.statistic,
        "friedman_p": friedman.pvalue,
        "critical_difference": stats.studentized_range.ppf(0.95, methods, np.inf) / np.sqrt(2) * error,
        "standings": [standing(place, column) for place, column in enumerate(columns)],
        "pairs": [pair(place, a, b) for place, (a, b) in enumerate(places)],
    }
    return {"values": values.T.tolist(), "expected": expected}


def main() -> None:
    random = np.random.default_rng(1)
    lines = []
    for name, (seeds, methods, decimals, gap) in SHAPES.items():
        values = (random.normal(size=(seeds, methods)) + gap * np.arange(methods)).round(decimals)
        lines.append(f"{json.dumps(name)}: {json.dumps(case(values), separators=(',', ':'))}")
    Path(__file__).with_name("scipy.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
