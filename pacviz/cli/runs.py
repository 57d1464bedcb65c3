"""`pacviz runs` and its subcommands. Each imports what it needs when it is called, so that the help is instant."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pacviz.cli import output
from pacviz.cli.output import AsJson
from pacviz.common.errors import DeclinedError, InputError
from pacviz.common.files import read_bytes, read_json
from pacviz.common.writing import check_output, write_whole, writing_to

if TYPE_CHECKING:
    from pacviz.runs.workspace import Workspace

runs = typer.Typer(
    help="List, export, import, rename and delete your runs, or save a network.", invoke_without_command=True
)
Name = Annotated[str, typer.Argument(help="As `pacviz runs` lists it.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace FILE, whatever it holds.")]


def workspace() -> "Workspace":
    from pacviz.runs.startup import open_workspace

    return open_workspace()


def _done(as_json: bool, name: str, sentence: str) -> None:
    output.show({"name": name}, as_json, lambda _: output.say(sentence))


def _write(file: Path, content: bytes, may_replace: Callable[[], bool], what: str) -> None:
    check_output(file, may_replace, what)
    with writing_to(file):
        write_whole(file, content, durable=True)


def _holds_same_weights(file: Path, network: bytes) -> bool:
    """Biases are not compared, since the values of unknowns are folded into one, and `--settings` may change those."""
    import safetensors

    def weights(content: bytes) -> dict[str, object]:
        return {name: tensor for name, tensor in safetensors.deserialize(content) if name.endswith(".weight")}

    try:
        return weights(read_bytes(file, 2 * len(network))) == weights(network)
    except (InputError, safetensors.SafetensorError):
        return False


@runs.callback()
def list_runs(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        return
    from pacviz.runs.listing import summary

    here = workspace()
    rows = [summary(here, run) for run in here.library.own()]
    content = {"runs": rows, "folder": str(here.library.folder), "unreadable": here.library.unreadable()}
    output.show(content, as_json, output.print_runs)


@runs.command("export")
def export_run(name: Name, file: Path, overwrite: Overwrite = False, as_json: AsJson = False) -> None:
    """Write a run to one file that opens on any machine."""
    from pacviz.runs import transfer

    here = workspace()
    run = here.library.named(name)
    content = transfer.export(here, run)
    _write(file, content, lambda: overwrite or transfer.is_earlier_export(file, run), f"an earlier export of {name}")
    _done(as_json, name, f"Exported {name} to {file} ({len(content) / 1e6:.1f} MB).")


@runs.command("network")
def save_network(
    name: Name,
    file: Path,
    settings: Annotated[
        Path | None, typer.Option(help="A result's JSON. With unknowns, its m_d and split decide their values.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Save a run's network as safetensors, which load without pacviz."""
    from pacviz.certificate.as_json import read_settings
    from pacviz.runs import reopening

    here = workspace()
    opened = here.open(here.library.named(name).id)
    chosen = opened.run.settings
    if settings:
        _, chosen = read_settings(read_json(settings))
    reopening.allow_measuring(opened, lambda _: None)
    content = reopening.network_file(opened, chosen)
    _write(file, content, lambda: overwrite or _holds_same_weights(file, content), "a network with these weights")
    inputs = ", ".join(opened.setup.problem.coordinates)
    outputs = ", ".join(opened.setup.problem.fields)
    _done(as_json, name, f"Saved the network of {name} to {file}. It takes {inputs} and gives {outputs}.")


@runs.command("import")
def import_run(file: Path, as_json: AsJson = False) -> None:
    """Add an exported run to yours, or repair a damaged one from its backup."""
    from pacviz.runs import transfer

    run, sentence = transfer.import_run(workspace(), read_bytes(file, transfer.MAX_BYTES), file.name)
    _done(as_json, run.name, sentence)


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
    here = workspace()
    run = here.library.named(name)
    here.library.require_own(run, "deleted")
    if not output.agreed(f"{name} will be deleted for good, with {run.contents}.", "Delete it?", yes):
        raise DeclinedError("Nothing was deleted.")
    here.delete(run)
    _done(as_json, name, f"Deleted {name}.")
