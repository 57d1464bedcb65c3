"""The subcommands. Each imports what it needs when it runs, so that all of them start quickly."""

from pathlib import Path
from typing import Annotated, Any

import typer

import pacviz
from pacviz.cli import output
from pacviz.cli.output import AsJson
from pacviz.cli.runs import runs, workspace
from pacviz.common.errors import InputError, shorten

cli = typer.Typer(
    help="PAC-Bayes bounds for physics-informed neural networks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
cli.add_typer(runs, name="runs")

Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Columns = Annotated[str | None, typer.Option(help="How to read the data: x=pos,t=date,u=3,unit=days.")]
Orientation = Annotated[str | None, typer.Option(help="A grid's axes: xt if its rows are positions, tx if times.")]
DropBadRows = Annotated[bool, typer.Option("--drop-bad-rows", help="Leave out, and list, rows that cannot be used.")]
Parameter = Annotated[
    list[str] | None, typer.Option(metavar="NAME=VALUE", help="Overrides one of the problem's. Repeat it for more.")
]
Observations = Annotated[Path | None, typer.Option(help="A file of measurements.")]
Weighted = Annotated[bool, typer.Option("--weighted", help="Also print the bounds on the sample-weighted risk.")]


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pacviz {pacviz.__version__}")
        raise typer.Exit


@cli.callback()
def options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def _parameters(items: list[str]) -> dict[str, float]:
    values = {}
    for item in items:
        name, _, value = (part.strip() for part in item.partition("="))
        if name in values:
            raise InputError(f"--parameter sets {shorten(name)} twice.")
        try:
            values[name] = float(value)
        except ValueError:
            raise InputError(f"--parameter takes a name and a number, as in k=2.5, not {shorten(item)}.") from None
    return values


def _can_certify(report: dict[str, Any]) -> bool:
    """Whether --fresh would be accepted. Points can always be drawn again, but a file's reserve serves only once."""
    if not report["observations"]:
        return True
    from pacviz.certificate.as_json import read_settings
    from pacviz.certificate.choices import posterior_for

    here = workspace()
    opened = here.open(here.library.named(report["run"]).id)
    _, settings = read_settings(report)
    split_seed = posterior_for(opened.records, settings.replace(fresh=True)).split_seed
    return not here.ledger.why_not(opened.setup, split_seed, report["m_d"])


@cli.command()
def app(
    classroom: Annotated[bool, typer.Option("--classroom", help="Serve the local network, read-only.")] = False,
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to listen on.")] = 8501,
    lessons: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="A folder of your own lessons.")
    ] = None,
) -> None:
    """Open the explorer."""
    from pacviz.ui.server import serve

    serve(port, classroom, lessons)


@cli.command()
def certify(
    context: typer.Context,
    problem: Annotated[
        str | None, typer.Argument(help="growth, drift, wave, reaction, convection or a .toml file.")
    ] = None,
    run: Annotated[str | None, typer.Option(help="A stored run, in place of a problem.")] = None,
    preset: Annotated[str | None, typer.Option(help="fast (the default) or paper.")] = None,
    seed: Annotated[int | None, typer.Option(help="Seeds the points, the start and the noise. Default 0.")] = None,
    effort: Annotated[float | None, typer.Option(help="Train for about so many times as long. Default 1.")] = None,
    delta: Annotated[float | None, typer.Option(help="The chance δ that a bound fails. Default 0.05.")] = None,
    sigma: Annotated[float | None, typer.Option(help="The weight noise σ. By default it is calibrated.")] = None,
    m_d: Annotated[
        int | None, typer.Option(help="How many observations to use. Default all, or 100 on growth and drift.")
    ] = None,
    parameter: Parameter = None,
    observations: Observations = None,
    columns: Columns = None,
    orientation: Orientation = None,
    drop_bad_rows: DropBadRows = False,
    prior_labels: Annotated[
        float | None, typer.Option(help="Train the prior on this share of the labels that are not reserved.")
    ] = None,
    optimise: Annotated[str | None, typer.Option(help="Train the posterior on this bound, at these settings.")] = None,
    fresh: Annotated[bool, typer.Option("--fresh", help="Freeze the settings and draw a new posterior split.")] = False,
    prove: Annotated[bool, typer.Option("--prove", help="Also prove a bound on the solution's error.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before --fresh spends reserved rows.")] = False,
    device: Device = "auto",
    settings: Annotated[Path | None, typer.Option(help="JSON from the app or from --json.")] = None,
    export: Annotated[
        Path | None, typer.Option(help="Also write a .tex file for a paper, or an .html handout with figures.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let --export replace any file.")] = False,
    details: Annotated[bool, typer.Option("--details", help="Print every bound, loss and assumption.")] = False,
    weighted: Weighted = False,
    as_json: AsJson = False,
) -> None:
    """Train what is missing, then print how wrong the solution is, and the bounds."""
    from pacviz.cli.report import print_report

    # The other options have the names of the function's arguments.
    not_passed_on = ("parameter", "fresh", "yes", "details", "weighted", "as_json")
    report = pacviz.certify(
        **{name: value for name, value in context.params.items() if name not in not_passed_on},
        parameters=_parameters(parameter or []),
        fresh=fresh or None,  # without the option, a settings file decides
        progress=True,
        confirm=lambda notice: output.agreed(notice, "Spend them?", yes),
    )

    def in_words(report: dict[str, Any]) -> None:
        print_report(report, details, weighted, is_stored=run is not None, can_certify=_can_certify(report))
        if export:
            output.say(f"Wrote {export}.")

    output.show(report, as_json, in_words)


@cli.command()
def check(
    problem: Annotated[str, typer.Argument(help="A .toml file or a benchmark.")],
    parameter: Parameter = None,
    observations: Observations = None,
    columns: Columns = None,
    orientation: Orientation = None,
    drop_bad_rows: DropBadRows = False,
    as_json: AsJson = False,
) -> None:
    """Show how a problem and its data are read, with every warning. It trains and stores nothing."""
    from pacviz.api.arguments import problem_values, reading_choices, settings_values
    from pacviz.cli import checking
    from pacviz.settings import Experiment

    experiment = Experiment.checked(problem_values(problem) | settings_values(None, _parameters(parameter or [])))
    choices = reading_choices(observations, columns, orientation, drop_bad_rows)
    output.show(checking.check(experiment, observations, choices), as_json, checking.print_check)


@cli.command()
def bounds(
    file: Annotated[Path, typer.Argument(help="JSON with delta, kl and losses.")],
    weighted: Weighted = False,
    as_json: AsJson = False,
) -> None:
    """Compute bounds from your own statistics."""
    from pacviz.bounds.user_statistics import all_bounds, all_weighted_bounds, read_statistics
    from pacviz.common.files import read_json

    statistics = read_statistics(read_json(file))
    plain = {"bounds": {name: {"value": value} for name, value in all_bounds(statistics).items()}}
    by_size = {"bounds": {name: {"value": value} for name, value in all_weighted_bounds(statistics).items()}}
    columns = {"Plain sum": plain, "Sample-weighted": by_size} if weighted else {"Value": plain}
    output.show({**plain, "sample_weighted": by_size}, as_json, lambda _: output.print_values(columns))


@cli.command()
def observations(
    file: Annotated[Path, typer.Argument(help="A table, .xlsx, .mat or .npz file.")],
    problem: Annotated[str | None, typer.Option(help="A .toml file or a benchmark, to read it for.")] = None,
    columns: Columns = None,
    orientation: Orientation = None,
    drop_bad_rows: DropBadRows = False,
    as_json: AsJson = False,
) -> None:
    """Show how a data file is read."""
    from pacviz.experiments.observations import ROWS_TO_RESERVE
    from pacviz.problems.observations import Choices, read_file
    from pacviz.problems.reader import problem_source, read_problem

    choices = Choices.checked({"columns": columns, "orientation": orientation, "drop_bad_rows": drop_bad_rows})
    stated = None if problem is None else read_problem(problem_source(problem))
    summary = read_file(file, choices, stated).summary()
    output.show(summary, as_json, output.print_reading)
    if not as_json and summary["rows"] < ROWS_TO_RESERVE:
        output.say("These figures take in rows that could certify. pacviz check leaves those out.")


@cli.command()
def cache(
    clear: Annotated[bool, typer.Option("--clear", help="Empty it. No run is lost.")] = False, as_json: AsJson = False
) -> None:
    """Show the cache's size, or clear it."""
    from pacviz.runs.listing import cache_summary

    output.show(cache_summary(workspace(), clear), as_json, output.print_cache)


@cli.command()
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
    output.show(result, as_json, output.print_sweep)
    if result["failed"]:
        raise typer.Exit(1)
