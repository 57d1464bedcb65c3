"""Sweeps: a grid of runs, each saved as it finishes, so that running the sweep again resumes it.

`grid` reads the sweep file, `runners` does the runs, `folder` keeps their results and `tables` summarises them.
"""

import json
from pathlib import Path
from typing import Any

from pacviz.runs.startup import open_workspace
from pacviz.runs.sweeps import runners, tables
from pacviz.runs.sweeps.folder import ResultsFolder
from pacviz.runs.sweeps.grid import read_grid
from pacviz.stages.progress import Listener, Progress


def run_sweep(
    file: Path, folder: Path, scheduler: str | None, device: str, listener: Listener, overwrite: bool = False
) -> dict[str, Any]:
    """Do the runs of a sweep file that `folder` lacks, and write its tables there.

    Args:
        scheduler: The address of a Dask scheduler, or None to work in this process.
        overwrite: Replace tables in the folder that are not this sweep's.

    Returns:
        What `pacviz sweep --json` prints.
    """
    cells = read_grid(file)
    workspace = open_workspace()
    output = ResultsFolder(folder)
    output.claim(file, cells, overwrite)
    reports = {cell.key: report for cell in cells if (report := output.report(cell))}
    to_do = [cell for cell in cells if cell.key not in reports]
    listener(Progress(stage="Runs", done=len(reports), total=len(cells)))
    if scheduler and to_do:
        results = runners.on_cluster(to_do, workspace, device, scheduler)
    else:
        results = ((cell, runners.run_cell(cell, workspace, device, listener)) for cell in to_do)
    failed = []
    for cell, result in results:
        if result.report:
            reports[cell.key] = result.report
            output.save_report(cell, result.report)
        else:
            failed.append(f"{json.dumps(cell.choices)}: {result.error}")
        listener(Progress(stage="Runs", done=len(reports) + len(failed), total=len(cells)))

    columns = tables.choice_columns(cells)
    finished = [(cell, reports[cell.key]) for cell in cells if cell.key in reports]
    rows = [row for cell, report in finished for row in tables.bound_rows(cell, report, columns)]
    claims = [row for cell, report in finished for row in tables.claim_rows(cell, report, columns)]
    summary = tables.summary_rows(rows, columns)
    output.save_tables(rows, summary, claims, failed)
    varying = [name for name in columns if name == "problem" or len({row[name] for row in rows}) > 1]
    return {"folder": str(folder), "finished": len(reports), "failed": failed, "varying": varying, "summary": summary}
