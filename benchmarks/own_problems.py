"""Problems with no hints, each from an empty cache: python benchmarks/own_problems.py [BURGERS_SHOCK.mat]

The examples are compared with their reference data, and Burgers with the given file if there is one.
"""

import sys
import tempfile
from pathlib import Path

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


def main(burgers: Path) -> None:
    examples = ROOT / "examples"
    pairs: list[tuple[Path, Path | None]] = [(examples / "burgers.toml", burgers)]
    pairs += [(examples / f"{name}.toml", examples / f"{name}.csv") for name in ("heat", "kdv")]
    pairs += [(path, None) for path in sorted((ROOT / "benchmarks" / "problems").glob("*.toml"))]
    headings = ["Problem", "Relative L2 error", "Error over variation", "`capped`", "Test risk", "Cold"]
    show("Problems with no hints", headings, [solve(*pair) for pair in pairs])


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "examples" / "burgers.csv")
