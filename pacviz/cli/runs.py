"""`pacviz runs` and its subcommands."""

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pacviz.cli import output
from pacviz.cli.options import AsJson
from pacviz.common.errors import DeclinedError, InputError
from pacviz.common.files import read_bytes, read_json
from pacviz.common.writing import write_whole

if TYPE_CHECKING:
    from pacviz.runs.workspace import Workspace

runs = typer.Typer(
    help="List, export, import, rename and delete your runs, or save a network.", invoke_without_command=True
)
Name = Annotated[str, typer.Argument(help="As `pacviz runs` lists it.")]


def workspace() -> "Workspace":
    from pacviz.runs.startup import open_workspace

    return open_workspace()


def _done(as_json: bool, name: str, sentence: str) -> None:
    output.print_json({"name": name}) if as_json else output.say(sentence)


def _is_run(file: Path) -> bool:
    return zipfile.is_zipfile(file) and zipfile.Path(file, "run.json").exists()


def _write(file: Path, content: bytes) -> None:
    try:
        write_whole(file.absolute(), content, durable=True)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot write {file}: {getattr(error, 'strerror', error)}.") from None


@runs.callback()
def list_runs(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        return
    from pacviz.runs.manage import summary

    library = (here := workspace()).library
    rows = [summary(here, run) for run in library.own()]
    content = {"runs": rows, "folder": str(library.folder), "unreadable": library.unreadable()}
    (output.print_json if as_json else output.print_runs)(content)


@runs.command("export")
def export_run(name: Name, file: Path, as_json: AsJson = False) -> None:
    """Write a run to one file that opens on any machine."""
    from pacviz.runs.manage import export

    if file.is_file() and file.stat().st_size and not _is_run(file):
        raise InputError(f"{file} exists, and is not a run. Choose another name.")
    content = export(here := workspace(), here.library.named(name))
    _write(file, content)
    _done(as_json, name, f"Exported {name} to {file} ({len(content) / 1e6:.1f} MB).")


@runs.command("network")
def save_network(
    name: Name,
    file: Path,
    settings: Annotated[
        Path | None, typer.Option(help="A result's JSON. With unknowns, its m_d and split decide their values.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Save a run's network as safetensors, which load without pacviz."""
    from pacviz.certificate.as_json import read_settings
    from pacviz.runs import reopening

    if file.is_file() and file.stat().st_size and not reopening.is_network_file(file):
        raise InputError(f"{file} exists, and is not a network that pacviz saved. Choose another name.")
    opened = (here := workspace()).open(here.library.named(name).id)
    if opened.setup.experiment.network:
        raise InputError(
            f"The network of {name} is your own, and only those that pacviz trains are saved this way. "
            f"`pacviz runs export {name} FILE` takes it to another machine, and in Python "
            f'pacviz.network(pacviz.certify(run="{name}")) gives it back as a module.'
        )
    chosen = read_settings(read_json(settings))[1] if settings else opened.run.settings
    reopening.allow_measuring(opened, lambda _: None)
    _write(file, reopening.network_file(opened, chosen))
    problem = opened.setup.problem
    inputs, outputs = ", ".join(problem.coordinates), ", ".join(problem.fields)
    _done(as_json, name, f"Saved the network of {name} to {file}. It takes {inputs} and gives {outputs}.")


@runs.command("import")
def import_run(file: Path, as_json: AsJson = False) -> None:
    """Add an exported run to yours."""
    from pacviz.runs import manage, runfile

    run, new = manage.import_run(workspace(), read_bytes(file, runfile.MAX_BYTES), file.name)
    _done(as_json, run.name, f"Imported as {run.name}." if new else f"It was here already, as {run.name}.")


@runs.command()
def rename(old: Name, new: str, as_json: AsJson = False) -> None:
    """Give a run another name. Links to it still work."""
    library = workspace().library
    run = library.rename(library.named(old), new)
    _done(as_json, run.name, f"Renamed {old} to {run.name}.")


@runs.command()
def delete(
    name: Name, yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False, as_json: AsJson = False
) -> None:
    """Delete a run, with its observations and certificates. Its attempts stay in the ledger."""
    run = (here := workspace()).library.named(name)
    here.library.require_own(run, "deleted")
    if not output.agreed(f"{name} goes for good, with {run.contents}.", "Delete it?", yes):
        raise DeclinedError("Nothing was deleted.")
    here.delete(run)
    _done(as_json, name, f"Deleted {name}.")
