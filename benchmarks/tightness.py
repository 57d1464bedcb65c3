"""Accuracy, tightness, time and memory of cold runs of the fast preset: python benchmarks/targets.py --help"""

import argparse
import sys
import tempfile

import numpy as np
from common import Timed, command, show

from pacviz.common.formatting import bound, number, percent
from pacviz.problems.reader import BENCHMARKS


def ratio(run: Timed, name: str) -> float:
    return float(run.report["bounds"][name]["value"] / run.report["bounds"][name]["test_risk"])


def main(problems: list[str], seeds: list[int]) -> None:
    rows, summary = [], []
    for problem in problems:
        colds = []
        for seed in seeds:
            with tempfile.TemporaryDirectory() as cache:
                arguments = ("certify", problem, "--seed", seed)
                cold, cached, scarce = (command(cache, *arguments, *extra) for extra in ([], [], ["--m-d", 300]))
            capped = cold.report["bounds"]["capped"]
            colds.append(cold)
            rows.append(
                [
                    f"{problem} {seed}",
                    number(cold.report["relative_l2_error"], 2),
                    bound(cold.report["bounds"]["sobolev"]["value"]),
                    bound(capped["value"]),
                    f"{ratio(cold, 'capped'):.2f}",
                    percent(capped["share_of_risk_above_caps"]),
                    f"{ratio(scarce, 'capped'):.2f}",
                    f"{cold.seconds:.0f} s",
                    f"{cold.megabytes:.0f} MB",
                    f"{cached.seconds:.1f} s",
                ]
            )
            print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
        ratios = [[ratio(cold, name) for cold in colds] for name in ("capped", "sharp_sobolev", "sobolev", "poincare")]
        if len(seeds) > 1:
            summary.append([problem, *(f"{np.mean(each):.2f} ± {np.std(each, ddof=1):.2f}" for each in ratios)])
    headings = [
        "Run",
        "L2 error",
        "`sobolev`",
        "`capped`",
        "Ratio",
        "Above caps",
        "Ratio at 300",
        "Cold",
        "Memory",
        "Cached",
    ]
    show("Each run", headings, rows)
    if summary:
        show("Bound over test risk", ["Problem", "`capped`", "`sharp_sobolev`", "`sobolev`", "`poincare`"], summary)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", nargs="+", choices=BENCHMARKS, default=BENCHMARKS)
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    main(**vars(parser.parse_args()))
