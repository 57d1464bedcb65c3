"""The gallery with no hints, each from an empty cache: python benchmarks/gallery.py CHECKOUT [NAME …]

Times are set against a cold run on wave in CHECKOUT, which holds the release. A name is that of a file in examples/.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from cold import SEED, cold, opened_in, predicted
from common import ROOT, command, show
from references import REFERENCES

from pacviz.common.formatting import bound, number
from pacviz.common.model import Floats

SMOOTH = [
    "oscillator", "lotka-volterra", "beam", "poisson-disk", "helmholtz", "heat-plate", "kovasznay", "schrodinger",
    "black-scholes", "kdv",
]  # fmt: skip
GALLERY = [*SMOOTH, "heat", "poisson-l-shape"]
MOST_ERROR, MOST_RATIO, MOST_MEGABYTES = 1e-3, 3, 1_000


def error_against(reference: Floats, cache: str, run: str) -> float:
    """The worst field's error over its variation, for the prior of a stored run."""
    opened = opened_in(cache, run)
    points, truth = np.hsplit(reference, [len(opened.setup.problem.coordinates)])
    return float((np.sqrt(np.mean((predicted(opened, points) - truth) ** 2, axis=0)) / truth.std(axis=0)).max())


def main(release: Path, names: list[str]) -> None:
    wave, rows = cold(release, "wave").seconds, []
    for name in names:
        with tempfile.TemporaryDirectory() as cache:
            problem, data = (ROOT / "examples" / f"{name}.{suffix}" for suffix in ("toml", "csv"))
            run = command(cache, "certify", problem, "--seed", SEED, *["--observations", data] * data.exists())
            report, capped = run.report, run.report["bounds"]["capped"]
            error = report["error_over_variation"]
            if name in REFERENCES:
                error = error_against(REFERENCES[name](), cache, report["run"])
        met = error <= MOST_ERROR and run.seconds <= MOST_RATIO * wave and run.megabytes < MOST_MEGABYTES
        results = [number(error, 2), bound(capped["value"]), number(capped["test_risk"]), report["prior_status"]]
        costs = [f"{run.seconds:.0f} s", f"{run.seconds / wave:.2f}", f"{run.megabytes:.0f} MB"]
        rows.append([report["title"], *results, *costs, ("met" if met else "missed") if name in SMOOTH else "none"])
        print(*rows[-1], sep=" | ", file=sys.stderr, flush=True)
    headings = ["Problem", "Error over variation", "`capped`", "Test risk", "Prior", "Cold", "Over wave", "Memory"]
    show(f"The gallery at seed {SEED}, where the release takes {wave:.0f} s on wave", [*headings, "Target"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("names", nargs="*", metavar="name", help=", ".join(GALLERY))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(GALLERY):
        parser.error(f"not in the gallery: {', '.join(sorted(unknown))}")
    main(arguments.checkout.absolute(), arguments.names or GALLERY)
