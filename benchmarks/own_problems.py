"""Problems with no hints, each from an empty cache: python benchmarks/own_problems.py [BURGERS_SHOCK.mat]

The examples are compared with their reference data, and Burgers with the given file if there is one.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from common import ROOT, command, show

from pacviz.common.formatting import bound, number


def solve(problem: Path, data: Path | None) -> list[str]:
    with tempfile.TemporaryDirectory() as cache:
        run = command(cache, "certify", problem, *(["--observations", data] if data else []))
    report, capped = run.report, run.report["bounds"]["capped"]
    errors = [number(report[name], 2) for name in ("relative_l2_error", "error_over_variation")]
    row = [report["title"], *errors, bound(capped["value"]), number(capped["test_risk"]), f"{run.seconds:.0f} s"]
    print(*row, sep=" | ", file=sys.stderr, flush=True)
    return row


def read(rows: int) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        np.savetxt(path, np.random.default_rng(0).random((rows, 3)), "%.12f", ",", header="x,t,u", comments="")
        run = command(folder, "observations", path)
    return [f"{run.report['rows']:,}", f"{run.seconds:.1f} s", f"{run.megabytes:.0f} MB"]


def main(burgers: Path) -> None:
    examples = ROOT / "examples"
    pairs: list[tuple[Path, Path | None]] = [(examples / "burgers.toml", burgers)]
    pairs += [(examples / f"{name}.toml", examples / f"{name}.csv") for name in ("heat", "kdv")]
    pairs += [(path, None) for path in sorted((ROOT / "benchmarks" / "problems").glob("*.toml"))]
    headings = ["Problem", "Relative L2 error", "Error over variation", "`capped`", "Test risk", "Cold"]
    show("Problems with no hints", headings, [solve(*pair) for pair in pairs])
    show("Reading a CSV file", ["Rows", "Time", "Memory"], [read(rows) for rows in (200_000, 2_000_000)])


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "examples" / "burgers.csv")
