"""The ledger of fresh posterior splits. Each is one attempt at δ, so the best of k holds only at kδ.

It fails closed: if it cannot be read whole, or an attempt cannot be written, nothing is certified.
"""

import contextlib
from collections.abc import Callable, Iterator
from functools import lru_cache
from pathlib import Path

import filelock

from pacviz.common.errors import InputError
from pacviz.common.keys import make_key
from pacviz.common.writing import write_whole
from pacviz.experiments.setup import Setup
from pacviz.problems.identity import content_key
from pacviz.records.attempt import Attempt
from pacviz.settings import Settings

problem_key = lru_cache(maxsize=64)(content_key)


def _read(path: Path) -> Attempt:
    with contextlib.suppress(ValueError):
        return Attempt.model_validate_json(path.read_bytes())
    raise InputError(
        f"The ledger's entry {path} is damaged, so nothing can be certified. "
        "Restore it from a backup. Deleting it would forget an attempt, and perhaps that reserved rows were spent."
    )


class Ledger:
    def __init__(self, folder: Path, in_runs: Callable[[], list[Attempt]]) -> None:
        self.folder = folder
        self.in_runs = in_runs

    @contextlib.contextmanager
    def _failing_closed(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"The ledger of attempts cannot be {action} ({error.strerror}: {error.filename or self.folder}), "
                "so nothing can be certified."
            ) from None

    def read(self) -> list[Attempt]:
        with self._failing_closed("read"):
            try:
                paths = sorted(self.folder.iterdir())  # unlike a glob, this raises if the folder cannot be read
            except FileNotFoundError:
                return []
            return [_read(path) for path in paths if path.suffix == ".json"]

    def known(self) -> list[Attempt]:
        """With those that only a run's file remembers. They count and they spend, but they vouch for nothing."""
        with self._failing_closed("read"):
            return list({attempt.split_seed: attempt for attempt in (*self.in_runs(), *self.read())}.values())

    def on_problem(self, setup: Setup) -> list[Attempt]:
        """Whatever their seed, network or labels, and however the equations were written."""
        key = problem_key(setup.problem)
        return [attempt for attempt in self.known() if attempt.problem == key]

    def on_rows(self, setup: Setup) -> list[Attempt]:
        """Those that spent these observations' reserve, whatever their equations."""
        rows = setup.observations
        return [attempt for attempt in self.known() if rows and attempt.spent(rows.digest, rows.measurements)]

    def why_not(self, setup: Setup, split_seed: str | None = None) -> str | None:
        """Uploaded rows cannot be drawn again, so their reserve serves one choice of settings."""
        spent = self.on_rows(setup)
        if setup.observations and not setup.labels["reserve"]:
            return "No rows were reserved for certifying: that takes at least 1,000 observations."
        # Two uses can meet through an import. Whichever came second was no certificate, and we cannot tell which.
        if setup.observations and (
            other := next((attempt for attempt in spent if split_seed and attempt.split_seed != split_seed), None)
        ):
            what = other.spent_on or f"δ = {other.delta:g}; an earlier pacviz did not record the rest"
            return (
                f"The rows reserved from {setup.observations.name} were spent on other settings ({what}). "
                "The headline bound is one of the settings. Certifying others takes new measurements."
            )
        return None

    def vouch(self, setup: Setup, split_seed: str) -> list[Attempt]:
        """The attempts on the problem, if this one is among them and may be called a certificate."""
        if split_seed not in (attempt.split_seed for attempt in self.read()):
            raise InputError("The ledger has no record of this attempt, so it is not a certificate.")
        if reason := self.why_not(setup, split_seed):
            raise InputError(reason)
        return self.on_problem(setup)

    def behind(self, setup: Setup, split_seed: str) -> list[Attempt]:
        """The attempts that a result must own up to: none for the usual split, unless the network is the user's."""
        if split_seed:
            return self.vouch(setup, split_seed)
        return self.on_problem(setup) if setup.experiment.network else []

    def count_network(self, setup: Setup, settings: Settings) -> None:
        """Each network of the user's is given points of its own, so each is an attempt. It spends no reserve."""
        problem = problem_key(setup.problem)
        split_seed = make_key("network", problem, setup.seed, setup.label_source)
        self.add([Attempt(problem=problem, rows=None, split_seed=split_seed, delta=settings.delta)])

    def _write(self, attempt: Attempt) -> None:
        path = self.folder / f"{make_key('attempt', attempt.split_seed)}.json"
        write_whole(path, attempt.model_dump_json(indent=1).encode(), durable=True)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with self._failing_closed("written"):
            self.folder.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self.folder / ".lock"):
                yield

    def add(self, attempts: list[Attempt]) -> None:
        """Attempts that were made elsewhere."""
        if attempts:
            with self._writing():
                known = {attempt.split_seed for attempt in self.read()}
                for attempt in attempts:
                    if attempt.split_seed not in known:
                        self._write(attempt)

    def claim(self, setup: Setup, split_seed: str, settings: Settings, spent_on: str) -> Attempt:
        """Enter an attempt, before its split is drawn. The same attempt again counts once."""
        facts: dict[str, object] = {"problem": problem_key(setup.problem), "split_seed": split_seed, "rows": None}
        if rows := setup.observations:
            facts |= {"rows": rows.digest, "measurements": rows.measurements}
        with self._writing():
            if reason := self.why_not(setup, split_seed):
                raise InputError(reason)
            earlier = next((known for known in self.read() if known.split_seed == split_seed), None)
            if earlier and earlier.settings:
                return earlier
            facts |= {"delta": settings.delta, "settings": settings, "spent_on": spent_on}
            facts["one_cap"] = earlier.one_cap if earlier else True
            attempt = Attempt.checked(facts)
            self._write(attempt)
        return attempt
