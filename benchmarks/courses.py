"""The first examples of a modelling course, from an empty cache: python benchmarks/courses.py [NAME …] [--seed N]

Each is solved from its equations alone, and compared with `course_references.py`. The time is that of the whole of
`pacviz certify`. The trainer was tuned on the files' own parameters at seeds 0 to 3. The variants were not tuned on,
but for the cavity's and the L shape at seed 7. Kuramoto-Sivashinsky's effort was chosen at seeds 8 and 9.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from cold import errors_against
from common import ROOT, command, show
from course_references import REFERENCES

from pacviz.common.formatting import number
from pacviz.problems.reader import problem_source, read_problem

VARIANTS = {
    "sir": {"beta": 0.6, "gamma": 0.2, "first": 1},
    "sir-fractions": {"beta": 1.2, "first": 1e-5},
    "logistic": {"r": 1.3, "first": 2},
    "robertson": {"k1": 0.1, "k2": 1e7},
    "reactor": {"coolant": 305},  # which ignites, and then oscillates
    "competition": {"a": 2, "b": 0.3},
    "lorenz": {"rho": 35, "first": -8},
    "fisher-front": {"D": 0.0004, "r": 1.5},
    "layer": {"eps": 0.0002},
    "cavity": {"Re": 150},
    "poisson-l-shape": {},
    "burgers": {},
    "kuramoto": {},
}
EFFORTS = {"burgers": 15, "kuramoto": 12}
HEADINGS = ["Problem", "Changed", "Time", "Processor time", "Error over variation", "Estimated", "Verdict"]


def path_of(name: str) -> Path:
    own = ROOT / "benchmarks" / "problems" / "courses" / f"{name}.toml"
    return own if own.exists() else ROOT / "examples" / f"{name}.toml"


def measure(name: str, seed: int, changed: dict[str, float]) -> list[str]:
    effort = EFFORTS.get(name, 1)
    settings = [f"{key}={value:g}" for key, value in changed.items()]
    options = [word for setting in settings for word in ("--parameter", setting)]
    reference = REFERENCES[name](**read_problem(problem_source(path_of(name)), changed).parameters)
    with tempfile.TemporaryDirectory() as cache:
        run = command(cache, "certify", path_of(name), "--seed", seed, "--effort", effort, *options)
        error = errors_against(reference, cache, run.report["run"])[1]
    found = run.report["solution_error"]
    errors = [number(each, 2, style="plain") if each else "none" for each in (error, found["relative"])]
    differences = ", ".join(settings + [f"effort {effort}"] * (effort > 1))
    row = [name, differences, f"{run.seconds:.0f} s", f"{run.processor_seconds:.0f} s", *errors, found["verdict"]]
    print(*row, sep=" | ", file=sys.stderr, flush=True)
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(VARIANTS), metavar="NAME")
    parser.add_argument("--seed", type=int, default=10)
    parser.add_argument("--variants", action="store_true", help="change each problem's parameters")
    asked = parser.parse_args()
    rows = [measure(name, asked.seed, VARIANTS[name] if asked.variants else {}) for name in asked.names]
    show(f"From the equations alone, at seed {asked.seed}", HEADINGS, rows)
