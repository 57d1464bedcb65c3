"""The figures behind the paper's tables: the published ones, and ours for each seed that has been run."""

import csv
import json
import statistics
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import compress
from typing import Any, TypeVar

from pacviz import data
from pacviz.certificate.paper import Cell, LossConstants, Risks, Row
from pacviz.common import flags
from pacviz.common import formatting as fmt
from pacviz.common.flags import Flags
from pacviz.common.model import Model

FILE = data.FOLDER / "paper_seeds.json"
_DIGITS = 7
R = TypeVar("R", bound=Row)


@cache
def published(table: str) -> list[dict[str, str]]:
    """With csv, since importing pandas for three small files would slow the page."""
    with (data.FOLDER / "published" / f"{table}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


class Figures(Model):
    """Written by benchmarks/paper_seeds.py. A problem's seed is here whole or not at all, and seed 0 always is."""

    cells: list[Cell]
    constants: list[LossConstants]
    risks: list[Risks]
    on_papers_schedule: float  # reaction's Sobolev bound at seed 0

    def seeds(self, problem: str) -> int:
        return len({cell.seed for cell in where(self.cells, problem=problem)})

    def beside(self, row: dict[str, str]) -> list[Cell]:
        """Ours for a published bound, by seed."""
        return where(self.cells, problem=row["problem"], m_d=int(row["m_d"]), bound=row["bound"])

    def as_text(self) -> str:
        """JSON with a line for each row, and no more digits than a table can use."""

        def spelt(value: Any) -> str:
            return "[\n" + ",\n".join(map(json.dumps, value)) + "\n]" if isinstance(value, list) else json.dumps(value)

        content = json.loads(self.model_dump_json(), parse_float=lambda text: float(f"{float(text):.{_DIGITS}g}"))
        return "{\n" + ",\n".join(f'"{name}": {spelt(value)}' for name, value in content.items()) + "\n}\n"


@cache
def ours() -> Figures:
    return Figures.model_validate_json(FILE.read_bytes())


def where(rows: Iterable[R], **wanted: object) -> list[R]:
    return [row for row in rows if all(getattr(row, name) == value for name, value in wanted.items())]


def column(rows: Iterable[Row], name: str) -> list[float]:
    return [getattr(row, name) for row in rows]


def spread(values: Sequence[float], digits: int = 3, up: bool = False) -> str:
    """The mean, and with several values their sample standard deviation as a percentage of it."""
    mean = statistics.fmean(values)
    text = fmt.number(mean, digits, up=up)
    return f"{text} ± {statistics.stdev(values) / mean:.0%}" if len(values) > 1 and 0 < mean < float("inf") else text


def signed(number: str, by_seed: Sequence[Flags]) -> str:
    """With each sign that any seed has, and with several seeds how many have it."""
    counts = [sum(each) for each in zip(*by_seed, strict=True)]
    signs = zip((flags.NOTHING, flags.EXCEEDED), counts, strict=True)
    shown = [f"{sign} {count}/{len(by_seed)}" if len(by_seed) > 1 else sign for sign, count in signs]
    return " ".join([number, *compress(shown, counts)])


def worded(by_seed: Sequence[Flags]) -> list[str]:
    """The same for a sentence."""
    said = [words for each in by_seed for words in each.words]
    return [words + among(said.count(words), len(by_seed)) for words in dict.fromkeys(said)]


def among(count: int, seeds: int) -> str:
    return f" in {count} of {seeds} seeds" if seeds > 1 else ""
