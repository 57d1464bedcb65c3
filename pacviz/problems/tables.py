"""The tables that a problem's [functions] name: reading them, and carrying them in the problem's *source*.

A source is a problem file's text, and then one last comment that holds its tables' values. So whatever stores, sends or
hashes a source has the tables too, and reading a problem opens no file. Only `with_tables` does.
"""

import contextlib
import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pacviz.common.errors import InputError, shorten
from pacviz.common.files import read_bytes
from pacviz.common.model import Model
from pacviz.problems import entries
from pacviz.problems.domain import FEW_DIGITS, Domain
from pacviz.problems.expressions import Function, Node, leaf, place_text
from pacviz.problems.observations import Choices, read_function
from pacviz.problems.observations.cells import explain
from pacviz.problems.observations.choices import first_few, quoted, with_keywords
from pacviz.problems.splines import Spline

MAX_BYTES = 10_000_000
MAX_NUMBERS = 70_000  # in all of a problem's tables, axes included, since every report repeats them
_MARK = "\n# The tables, as pacviz read them: "


class TableEntry(Choices):
    """A table's entry under [functions]."""

    table: str  # the file's name
    order: Literal[1, 3] = 3

    @property
    def reading(self) -> str:
        """All of it that decides which values are read."""
        return self.model_dump_json(exclude={"order"}, exclude_defaults=True)


class Grid(Model):
    """A table's values, with the last axis varying fastest."""

    reading: str  # of the entry that it was read for
    axes: dict[str, list[float]]
    values: list[float]
    warnings: list[str]


class Source(Model):
    """A problem's source, taken apart."""

    text: str
    grids: dict[str, Grid] = {}  # by the function's name

    @classmethod
    def of(cls, source: str) -> "Source":
        text, _, tables = source.partition(_MARK)
        try:
            return cls(text=text, grids=json.loads(tables or "{}"))
        except (ValueError, RecursionError):
            raise InputError("The last line of the problem, which holds its tables, is damaged. Remove it.") from None

    @property
    def joined(self) -> str:
        return self.text + (_MARK + json.dumps(self.model_dump()["grids"]) if self.grids else "")

    def grid_for(self, name: str, entry: TableEntry) -> Grid | None:
        grid = self.grids.get(name)
        return grid if grid and grid.reading == entry.reading else None


def table_entry(name: str, value: dict[str, Any]) -> TableEntry:
    entries.check_keys(value, ("table", "order", "columns", "orientation"), f"entry in table {shorten(name)}:")
    return TableEntry.checked(value)


def named_tables(text: str) -> tuple[dict[str, TableEntry], tuple[str, ...]]:
    """The tables that a text names, and its coordinates. It has none if it is faulty, which reading it will report."""
    with contextlib.suppress(InputError):
        document = entries.parse_toml(text, "The problem file")
        functions = entries.table(document, "functions").items()
        tables = {name: table_entry(name, value) for name, value in functions if isinstance(value, dict)}
        return tables, entries.coordinates(document)
    return {}, ()


def with_tables(text: str, folder: Path, given: Mapping[str, Any] = {}) -> str:
    """The source of a problem's text, whose tables are files in `folder`, or else data that is `given` by name."""
    source = Source.of(text)
    tables, coordinates = named_tables(source.text)
    grids = {}
    for name, entry in tables.items():
        grid = source.grid_for(name, entry)
        if not grid:
            data = given[name] if name in given else read_bytes(folder / entry.table, MAX_BYTES)
            grid = read_grid(name, entry, data, coordinates)
        grids[name] = grid
    return Source(text=source.text, grids=grids).joined


def read_grid(name: str, entry: TableEntry, data: Any, coordinates: tuple[str, ...]) -> Grid:
    """The table in a file's bytes, or in any data that could be observations."""
    try:
        return _read_grid(name, entry, data, coordinates)
    except InputError as error:
        raise InputError(f"Table {name}, from {shorten(entry.table)}: {with_keywords(str(error))}") from None


def _read_grid(name: str, entry: TableEntry, data: Any, coordinates: tuple[str, ...]) -> Grid:
    found = read_function(name, Path(entry.table).suffix.lower(), data, entry, coordinates)
    names = [each for each in coordinates if each in found.sources]
    is_filled = ~np.isnan(found.numbers).all(1)
    rows = found.numbers[is_filled] + 0.0  # adding 0.0 turns −0 into 0

    def lines(which: Any) -> str:
        places = np.unique(found.places[is_filled][which]).tolist()
        return f"{found.unit}{'s' if len(places) > 1 else ''} {first_few(places)}"

    if (is_faulty := ~(abs(rows) < 1e150).all(1)).any():
        cause = explain(found.bad_cell) if found.bad_cell else "Fill each in, or remove its row."
        raise InputError(f"It has cells that are blank or not usable numbers ({lines(is_faulty)}). {cause}")
    axes = [np.unique(column) for column in rows.T[:-1]]
    shape = tuple(map(len, axes))
    if min(shape) < 2:
        raise InputError(f"It needs at least two different values of {names[np.argmin(shape)]}.")
    _check_size(len(rows) + sum(shape))

    def place(index: int) -> str:
        steps = zip(names, axes, np.unravel_index(index, shape), strict=True)
        return ", ".join(f"{axis} = {place_text(float(knots[step]))}" for axis, knots, step in steps)

    indices = np.ravel_multi_index([np.searchsorted(*pair) for pair in zip(axes, rows.T, strict=False)], shape)
    present, counts = np.unique(indices, return_counts=True)
    if counts.max() > 1:
        repeated = present[counts.argmax()]
        raise InputError(
            f"It gives {place(repeated)} more than once ({lines(indices == repeated)}). "
            "Keep one value for each place, or head a further column with its coordinate's name."
        )
    if len(present) < math.prod(shape):
        missing = np.setdiff1d(np.arange(len(present) + 1), present)[0]
        raise InputError(
            f"It has gaps, such as at {place(missing)}. It needs every place of its {' × '.join(map(str, shape))} "
            "grid. Interpolate scattered values onto a grid first."
        )
    unused = [f"Not used: {quoted(found.unused)}."] if found.unused else []
    return Grid(
        reading=entry.reading,
        axes={axis: knots.tolist() for axis, knots in zip(names, axes, strict=True)},
        values=rows[indices.argsort(), -1].tolist(),
        warnings=unused + found.warnings,
    )


def _check_size(numbers: int) -> None:
    if numbers > MAX_NUMBERS:
        raise InputError(f"Tables may hold {MAX_NUMBERS:,} numbers in all, not {numbers:,}. Use a coarser grid.")


def interpolated(name: str, entry: TableEntry, source: Source, domain: Domain) -> Function:
    """The function that a table of the source defines. Refuses one that is missing, or does not cover the domain."""
    subject = f"Table {name}, from {shorten(entry.table)}"
    grid = source.grid_for(name, entry)
    if not grid or not set(grid.axes) <= set(domain.coordinates):
        raise InputError(f"{subject}, has not been read for this problem. Give its file.")
    _check_size(sum(len(part) for each in source.grids.values() for part in (each.values, *each.axes.values())))
    axes = {axis: np.array(knots) for axis, knots in grid.axes.items()}
    try:
        values = np.reshape(grid.values, [len(knots) for knots in axes.values()])
        spline = Spline.through(list(axes.values()), values, entry.order)
    except ValueError:  # the source was edited, or two knots differ only by rounding
        raise InputError(f"{subject}, cannot be interpolated. Check its places, and give its file again.") from None
    for axis, knots in axes.items():
        low, high = domain.box[domain.coordinates.index(axis)]
        if max(knots[0] - low, high - knots[-1]) > FEW_DIGITS * (high - low):
            raise InputError(
                f"{subject}, has {axis} from {knots[0]:.12g} to {knots[-1]:.12g}, which does not cover the domain's "
                f"[{low:.12g}, {high:.12g}]. Extend the table or shrink the domain. Units are not converted."
            )
    warnings = grid.warnings
    if values.min() >= 0 and (lowest := spline.lowest_halfway()) < -0.01 * values.min() - 1e-9 * values.max():
        warnings = [*warnings, f"No value is negative, but its cubic swings to {lowest:.3g}. With order = 1 it cannot."]
    spans = ", ".join(f"{axis} in [{knots[0]:.12g}, {knots[-1]:.12g}]" for axis, knots in axes.items())
    about = (
        f"{'cubic' if entry.order == 3 else 'linear'} through {' × '.join(map(str, values.shape))} values from "
        f"{values.min():.6g} to {values.max():.6g}, on {spans}, read from {entry.table}"
    )
    node = Node(spline, tuple(map(leaf, axes)))
    return Function(name, node, domain.coordinates, about, warnings=tuple(f"{subject}: {each}" for each in warnings))
