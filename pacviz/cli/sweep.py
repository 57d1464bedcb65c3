"""`pacviz sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from pacviz.cli import output
from pacviz.cli.options import AsJson, Device


def sweep(
    file: Annotated[Path, typer.Argument(help="A TOML grid of runs.")],
    out: Annotated[Path | None, typer.Option(help="The folder for results. Default: FILE's name + -results.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="The address of a running Dask scheduler.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace tables that are not this sweep's.")] = False,
    device: Device = "auto",
    as_json: AsJson = False,
) -> None:
    """Run a grid of problems, presets, seeds and settings. Run it again to resume."""
    from pacviz.api.progress import TerminalBars
    from pacviz.runs.sweeps import run_sweep

    with TerminalBars() as listener:
        result = run_sweep(file, out or Path(f"{file.stem}-results"), scheduler, device, listener, overwrite)
    if as_json:
        output.print_json(result)
    else:
        output.print_sweep(result)
    if result["failed"]:
        raise typer.Exit(1)
