"""Test the thesis's claims on the classification tasks of a manifest.

Each figure is the test macro F1 of the member that validation rates highest, as a mean over seeds.
All scenarios share each seed's split. A claim is judged by a two-sided sign test over the tables.
"""

from math import comb
from statistics import mean

from manifest import argument_parser, print_header, print_row, read_manifest, train

CONTENDERS: dict[str, tuple[str, dict[str, object]]] = {
    **{name: (name, {}) for name in ("nsga2", "nsde", "omopso", "bohta")},
    "centred": ("bohta", {"portfolio.switching": "centred"}),
    **{name: (name, {}) for name in ("sgd", "rmsprop", "adam", "bohta-p", "bohta-i")},
}
# The first of each pair is said to beat the second. The last claim is not the thesis's.
CLAIMS = [
    ("bohta", "nsga2"),
    ("bohta", "nsde"),
    ("bohta", "omopso"),
    ("adam", "bohta"),
    ("bohta-p", "adam"),
    ("bohta-i", "adam"),
    ("centred", "bohta"),
]


def sign_test(wins: int, losses: int) -> float:
    tail = sum(comb(wins + losses, count) for count in range(min(wins, losses) + 1))
    return min(1.0, 2 * tail / (1 << (wins + losses)))


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    tables = read_manifest(arguments.manifest)
    scores: dict[str, list[float]] = {name: [] for name in CONTENDERS}
    print_header(["Table", *CONTENDERS])
    for code in arguments.tables or [code for code, table in tables.items() if table.task == "classification"]:
        for name, (scenario, settings) in CONTENDERS.items():
            summaries = [train(arguments.bohta, tables[code], scenario, settings, seed) for seed in arguments.seeds]
            scores[name].append(mean(summary["front"][summary["best"]]["test_score"] for summary in summaries))
        print_row([code, *(f"{column[-1]:.3f}" for column in scores.values())])
    print_row(["Mean", *(f"{mean(column):.3f}" for column in scores.values())])

    print()
    print_header(["Claim", "Mean difference", "Tables won", "Tables lost", "p"])
    for winner, loser in CLAIMS:
        gaps = [first - second for first, second in zip(scores[winner], scores[loser], strict=True)]
        wins, losses = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
        print_row([f"{winner} beats {loser}", f"{mean(gaps):+.3f}", wins, losses, f"{sign_test(wins, losses):.2g}"])


if __name__ == "__main__":
    main()
