"""Each bound over its test risk, on newly trained fast networks: python benchmarks/tightness.py [--seeds N …]"""

import argparse
import tempfile

import numpy as np
from common import command, show

from pacviz.problems.reader import BENCHMARKS

BOUNDS = ("held_out", "capped", "sharp_sobolev", "sobolev", "poincare")
OBSERVATIONS = (30_000, 300)


def ratios(problem: str, seed: int) -> list[list[float]]:
    """By the number of observations, and then by bound."""
    with tempfile.TemporaryDirectory() as cache:
        runs = [command(cache, "certify", problem, "--seed", seed, "--m-d", m_d) for m_d in OBSERVATIONS]
    results = [run.report["bounds"] for run in runs]
    return [[each[name]["value"] / each[name]["test_risk"] for name in BOUNDS] for each in results]


def main(seeds: list[int]) -> None:
    rows = []
    for problem in BENCHMARKS:
        means = np.mean([ratios(problem, seed) for seed in seeds], axis=0)
        for m_d, by_bound in zip(OBSERVATIONS, means, strict=True):
            rows.append([problem, f"{m_d:,}", *(f"{ratio:.2f}" for ratio in by_bound)])
    show("Bound over test risk, as a mean over the seeds", ["Problem", "m_d", *(f"`{name}`" for name in BOUNDS)], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3, 4, 5])
    main(**vars(parser.parse_args()))
