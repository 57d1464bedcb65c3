"""A file may hold several experiments, such as a sweep over a parameter. They are merged only if the user says so."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pacviz.common.errors import InputError, shorten
from pacviz.common.model import Floats
from pacviz.problems.observations.cells import is_number
from pacviz.problems.observations.choices import ALL, LARGEST, ChoiceError, Choices, Label, Raw, Roles, first_few, stem

_FEW, _MOST_OFFERED, _MOST_VALUES = 20, 200, 10_000
REPEATS = "runs?|rep|repeat(?:s|ed)?|replicates?|repetition|again|trial|sample|seed|shot|sensor|probe|channel"
_HARMLESS = re.compile(rf"(?:{REPEATS}|date|notes?|comments?|flag|quality|status)\d*", re.IGNORECASE)
_QUANTITY = re.compile("variable|quantity|field|species|component", re.IGNORECASE)
# The letters left out are more often coordinates, fields, counts, weights and flags.
_PARAMETER = re.compile(
    r"(?:[a-hk-mrsA-HK-MRST]|[αβγεηκλμµντ]|Re|Pe|Pr|Ra|Da|Ma|Bi|Sc)\d?|(?i:alpha|beta|gamma|eps(?:ilon)?|eta|kappa|"
    r"lam(?:bda)?|[mn]u|tau|reynolds|peclet|viscosity|diffusi(?:on|vity)|conductivity|coef\w*|param\w*)\d?"
)


class _Split(NamedTuple):
    label: Label
    codes: Floats  # each row's place in `values`
    values: list[str]  # "" where the file gives none


def is_harmless(name: str, roles: Roles) -> bool:
    """Whether it tells apart no more than repeats, places or times."""
    place = roles.of(name) in roles.coordinates and name != "T"
    return not is_parameter(name, roles) and (place or bool(_HARMLESS.fullmatch(stem(name))))


def is_parameter(name: str, roles: Roles) -> bool:
    return name in roles.parameters or stem(name) in roles.parameters


def _word(text: str) -> str:
    """As it can be typed in --columns, in double quotes. Other marks stay, since they tell u' and |u| from u."""
    return re.sub(r'[\s,=@"$`!\\]+', "_", text).strip("_") if re.search(r"[\w.+-]", text) else ""


def _spelt(cell: object) -> str:
    text = str(cell).strip()
    if is_number(text) and re.fullmatch("[-+]?[0-9]*[.,]?[0-9]*(?:[eE][-+]?[0-9]+)?", text):
        return f"{float(text.replace(',', '.')):.12g}"  # 1 and 1.0 are one value
    return "" if text.lower() in ("nan", "n/a") or text in ("NA", "na") else _word(text)  # Na is sodium


def _split(label: Label, always: bool) -> _Split | None:
    codes, cells = pd.factorize(label.values, use_na_sentinel=False)
    if len(cells) < 2 or (len(cells) > _MOST_VALUES and not always):
        return None
    merged, values = pd.factorize(np.array(list(map(_spelt, cells)), object))
    codes = merged[codes]
    if label.kind == "column" and (blank := (values == "")[codes]).mean() > 0.5:  # written once for each block
        codes = codes[np.maximum.accumulate(np.where(blank, 0, np.arange(len(codes))))]
    return _Split(label, codes, list(values))


def _overlap(points: Floats, codes: Floats) -> bool:
    """Parts that each have their own stretch of one coordinate are snapshots or layers of one experiment."""
    for column in points.T:
        low, high = pd.Series(column).groupby(codes).agg(["min", "max"]).sort_values(["min", "max"]).to_numpy().T
        if (low[1:] >= high[:-1]).all() and (high[1:] > low[:-1]).all():
            return False
    return True


def _differences(rows: Floats, codes: Floats, axes: int) -> Floats | None:
    """Between the fields of the two largest parts, in the order of their points, if they share most of those."""
    first, second = (
        pd.DataFrame(rows[codes == code]).groupby(list(range(axes))).mean()
        for code in np.argsort(-np.bincount(codes), kind="stable")[:2]
    )
    shared = first.index.intersection(second.index)
    enough = len(shared) >= max(3, 0.75 * min(len(first), len(second)))
    return (first.loc[shared] - second.loc[shared]).to_numpy() if enough else None


def _more_than_noise(differences: Floats, fields: Floats) -> bool:
    """Noise is smaller than the field's own variation, and owes nothing to the noise at the point before."""
    size, alike = (differences**2).mean(0), (differences[1:] * differences[:-1]).mean(0)
    return bool(((size > fields.var(0) / 2) | (alike > size / 2)).any())


def _parts_experiments(split: _Split, rows: Floats, roles: Roles) -> bool:
    label, codes, axes = split.label, split.codes, len(roles.coordinates)
    present = [split.values[code] for code in np.flatnonzero(np.bincount(codes))]
    given = list(filter(None, present))
    if len(given if label.kind == "column" else present) < 2:
        return False
    quantities = _QUANTITY.fullmatch(label.name) and len(given) > 1 and not any(map(is_number, given))
    if label.kind == "heading" or quantities or is_parameter(label.name, roles):
        return True
    if not _overlap(rows[:, :axes], codes):
        return False
    named = bool(_PARAMETER.fullmatch(stem(label.name))) and len(given) <= min(_FEW, len(rows) / 3)
    likely = named or label.kind == "setting"
    if likely and len(given) > 1:
        return True
    differences = _differences(rows, codes, axes)
    return differences is not None and (likely or _more_than_noise(differences, rows[:, axes:]))


def _joined(splits: list[_Split]) -> tuple[list[_Split], Floats]:
    """Those that part the rows further than the ones before, and each row's part, in order of appearance."""
    kept: list[_Split] = []
    parts = np.zeros_like(splits[0].codes)
    for split in splits:
        finer = pd.factorize(parts * len(split.values) + split.codes)[0]
        if finer.max() > parts.max():
            kept, parts = [*kept, split], finer
    return kept, parts


def _cause(split: _Split, raw: Raw, usable: Floats) -> str:
    name, kind = split.label.name[:60], split.label.kind
    codes, firsts = np.unique(split.codes, return_index=True)
    order = np.argsort(firsts)[:5]
    values, lines = [split.values[code] or "none" for code in codes[order]], raw.places[usable][firsts[order]]
    if kind == "heading":
        return "Several columns have the same heading. Set 1 takes the first of each, set 2 the second, and so on."
    if kind == "block":
        return f"The blocks from lines {first_few(lines.tolist(), 4)} have the same points, but other values."
    if kind == "column":
        return f"The column {shorten(name)} holds several values ({first_few(values, 4)})."
    starts = [f"{name} = {value} from line {line}" for value, line in zip(values, lines, strict=True)]
    return f"The rows come in blocks: {first_few(starts, 4)}."


def _advice(option: str, mapping: dict[str, str]) -> str:
    columns = ",".join(f"{key}={name}" for key, name in (mapping | {"rows": option}).items())
    quoted = f'"{columns}"' if re.search(r"[^\w.,=@+-]", columns) else columns
    return f"If they are all one experiment, give rows={ALL}. Otherwise choose one, as in --columns {quoted}."


def one_part(raw: Raw, choices: Choices, roles: Roles) -> Raw:
    """The rows of the part that was chosen. Faulty rows stay, to be reported."""
    mapping = choices.mapping(roles, raw.names)
    wanted = None if "rows" in roles.all else mapping.get("rows")
    if wanted == ALL or not (wanted or raw.labels):
        return raw
    labels = (label for label in raw.labels if not is_harmless(label.name, roles))
    splits = [split for label in labels if (split := _split(label, is_parameter(label.name, roles)))]
    if splits:
        usable = np.logical_and.reduce([abs(column) <= LARGEST for column in raw.rows.T])
        rows, splits = raw.rows[usable], [split._replace(codes=split.codes[usable]) for split in splits]
        splits = [split for split in splits if _parts_experiments(split, rows, roles)]
    if not splits:
        if wanted:
            raise InputError(f"The file does not seem to hold several experiments. Leave out rows={wanted}.")
        return raw
    splits, parts = _joined(splits)
    keys = [_word(re.split(r"[(\[]", split.label.name)[0]) or "column" for split in splits]
    options = [
        "@".join(f"{key}={split.values[split.codes[row]] or 'none'}" for key, split in zip(keys, splits, strict=True))
        for row in np.unique(parts, return_index=True)[1]
    ]
    if wanted not in options:
        cause = " ".join(_cause(split, raw, usable) for split in splits)
        cause = f"No rows have {shorten(wanted)}. {cause}" if wanted else cause
        own = {f"{name}={value:.12g}" for name, value in roles.parameters.items()}
        example = max(options, key=lambda option: len(own.intersection(option.split("@"))))
        raise ChoiceError(cause, _advice(example, mapping), "part", [*options[:_MOST_OFFERED], ALL])
    chosen, kept = parts == options.index(wanted), ~usable
    kept[usable] = chosen
    note = f"Only the rows with {wanted} are used: {chosen.sum():,} of {len(chosen):,}."
    return replace(raw, rows=raw.rows[kept], places=raw.places[kept], warnings=[*raw.warnings, note])
