"""`pacviz sweep`: many runs, each saved as it finishes, so that running it again resumes."""

import contextlib
import json
from pathlib import Path
from typing import Any

from pacviz.common.errors import InputError
from pacviz.common.escaping import csv_text
from pacviz.common.files import read_json, write_whole
from pacviz.pipeline.progress import Progress
from pacviz.pipeline.tasks import Listener
from pacviz.store import Store
from pacviz.sweep import runners, tables
from pacviz.sweep.grid import read_grid


def _save(path: Path, text: str) -> None:
    try:
        write_whole(path, text.encode())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another folder with --out.") from None


def run_sweep(file: Path, folder: Path, scheduler: str | None, device: str, listener: Listener) -> dict[str, Any]:
    cells, store, reports, failed = read_grid(file), Store(), {}, []
    _save(folder / "failed.txt", "")  # before any training, in case the folder cannot be written
    for cell in cells:
        with contextlib.suppress(InputError):  # not run yet, or damaged
            reports[cell.key] = read_json(folder / "runs" / f"{cell.key}.json")
    to_do = [cell for cell in cells if cell.key not in reports]
    listener(Progress(stage="Runs", done=len(reports), total=len(cells)))
    if scheduler and to_do:
        results = runners.on_cluster(to_do, store, device, scheduler)
    else:
        results = runners.locally(to_do, store, device, listener)
    for cell, result in results:
        if result.report:
            reports[cell.key] = result.report
            _save(folder / "runs" / f"{cell.key}.json", json.dumps(result.report))
        else:
            failed.append(f"{json.dumps(cell.choices)}: {result.error}")
        listener(Progress(stage="Runs", done=len(reports) + len(failed), total=len(cells)))
    columns = tables.choice_columns(cells)
    rows = [row for cell in cells if cell.key in reports for row in tables.tidy_rows(cell, reports[cell.key], columns)]
    summary = tables.summary_rows(rows, columns)
    _save(folder / "results.csv", csv_text(rows))
    _save(folder / "summary.csv", csv_text(summary))
    _save(folder / "failed.txt", "".join(f"{line}\n" for line in failed))
    varying = [name for name in columns if name == "problem" or len({row[name] for row in rows}) > 1]
    return {"folder": str(folder), "finished": len(reports), "failed": failed, "varying": varying, "summary": summary}
