"""The ledger of attempts to certify, and of the uploaded rows that can no longer serve one.

Each fresh posterior split is one attempt at δ, so the best of k holds only at kδ. The ledger fails closed: if it cannot
be read whole, or an attempt cannot be written, nothing is certified.

A large file certifies on its reserve. A small one has none, and certifies on the very rows that exploring would show.
So a run of a small file either has explored, or has fresh settings and no result, and has read none of those rows.
"""

import contextlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import filelock
import numpy as np

from pacviz.certificate.records import prior_request
from pacviz.common.errors import InputError
from pacviz.common.keys import make_key
from pacviz.common.writing import write_whole
from pacviz.experiments.observations import ROWS_TO_RESERVE, Observations
from pacviz.experiments.setup import Setup
from pacviz.problems.identity import content_key
from pacviz.records.attempt import Attempt
from pacviz.records.known_rows import KnownRows
from pacviz.runs import ledger_rows
from pacviz.runs.ledger_rows import EXPLORED
from pacviz.runs.library import Library
from pacviz.runs.runfile import Run
from pacviz.settings import Experiment, Settings

problem_key = lru_cache(maxsize=64)(content_key)
_NO_RECORD = "The ledger has no record of this attempt, so it is not a certificate."


class StoredRuns(Protocol):
    """What the ledger can learn from the user's runs, which may be older than it or have outlived it."""

    library: Library

    def attempts(self) -> list[Attempt]: ...

    def experiments(self) -> list[Experiment]:
        """Those that have explored their rows, bundled ones among them."""

    def observations(self, key: str) -> Observations: ...


def _spent_message(observations: Observations, attempt: Attempt) -> str:
    what = attempt.spent_on or f"δ = {attempt.delta:g}; an earlier pacviz did not record the rest"
    return (
        f"The {observations.certifying_name} were spent on other settings ({what}). "
        "The headline bound is one of the settings. Certifying others takes new measurements."
    )


def _borrower(setup: Setup) -> str:
    """The key of the setup's prior if that is trained at values which the posterior rows choose. Else it is empty."""
    return prior_request(setup).key if setup.prior_reads_rows else ""


class Ledger:
    """Every method raises `InputError` if the folder cannot be read or written, or an entry is damaged."""

    def __init__(self, folder: Path, runs: StoredRuns) -> None:
        self.folder = folder
        self._runs = runs
        self._rows = ledger_rows.RowMemory(folder)

    @contextlib.contextmanager
    def _failing_closed(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"The ledger of attempts cannot be {action} ({error.strerror}: {error.filename or self.folder}), "
                "so nothing can be certified."
            ) from None

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        with self._failing_closed("written"):
            self.folder.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self.folder / ".lock"):
                yield

    def _write(self, attempt: Attempt) -> None:
        path = self.folder / f"{make_key('attempt', attempt.split_seed)}.json"
        write_whole(path, attempt.model_dump_json(indent=1).encode(), durable=True)

    def read(self) -> list[Attempt]:
        """The attempts that the ledger itself holds. Only these can be called certificates."""
        with self._failing_closed("read"):
            paths = ledger_rows.entries(self.folder, ".json")
            return [ledger_rows.read_entry(path, Attempt.model_validate_json) for path in paths]

    def known(self) -> list[Attempt]:
        """All attempts, with those that only a run's file remembers. Those count and spend all the same."""
        with self._failing_closed("read"):
            return list({attempt.split_seed: attempt for attempt in (*self._runs.attempts(), *self.read())}.values())

    def _attempt(self, split_seed: str) -> Attempt | None:
        return next((attempt for attempt in self.known() if attempt.split_seed == split_seed), None)

    def on_problem(self, setup: Setup) -> list[Attempt]:
        """The attempts on these equations, however they were written, and whatever the seed, network or labels."""
        key = problem_key(setup.problem)
        return [attempt for attempt in self.known() if attempt.problem == key]

    def on_rows(self, setup: Setup) -> list[Attempt]:
        """The attempts that spent the reserve of this very file, whatever their equations."""
        observations = setup.observations
        return [attempt for attempt in self.known() if observations and attempt.spent(observations)]

    def _waiting(self) -> list[Run]:
        return [run for run in self._runs.library.own() if run.settings.fresh]

    def catch_up(self) -> None:
        """Enter the rows that stored runs have seen or spent, wherever that has not been done."""
        with self._failing_closed("written"):
            looks = [(run.experiment.observations, run.experiment.prior_labels) for run in self._waiting()]
            looks += [(each.observations, EXPLORED) for each in self._runs.experiments()]
            for key, share in looks:
                if not key or self._rows.knows(key, share):
                    continue
                try:
                    observations = self._runs.observations(key)
                except InputError:  # a damaged run must not stop all others from certifying
                    continue
                self._rows.enter_spent(observations, self.known())
                self._rows.enter_seen(observations, share)

    def look(self, observations: Observations, keeping: bool) -> None:
        """Enter a look outside any run, at all unreserved rows. With `keeping`, the `certifying` ones stay unseen."""
        with self._failing_closed("written"):
            self._rows.enter_spent(observations, self.known())
            self._rows.enter_seen(observations, 0.0 if keeping else EXPLORED)

    def lend(self, setup: Setup) -> None:
        """Enter rows that choose a prior before they certify it. They are spent for all others, which pay no ln K."""
        if setup.observations and (borrower := _borrower(setup)):
            with self._writing():
                if reason := self.why_not(setup):  # a second loan would void the first
                    raise InputError(reason)
                loan = Attempt(problem="", rows=setup.observations.digest, split_seed=borrower, delta=0)
                self._rows.enter_spent(setup.observations, [loan])

    def at_stake(self, observations: Observations | None) -> int:
        """How many rows could certify now, and no longer would after exploring. It is 0 if they are too few to."""
        if not observations or observations.has_reserve:
            return 0
        borrower = next(
            (run.prior_key for run in self._waiting() if run.experiment.observations == observations.key), ""
        )
        with contextlib.suppress(InputError):  # then nothing can be certified, and exploring goes on
            is_known, _ = ledger_rows.known_among_certifying(self._known_rows(), observations, borrower)
            if (new := int(np.count_nonzero(~is_known))) >= 2:
                return new
        return 0

    def _known_rows(self) -> KnownRows:
        self.catch_up()
        with self._failing_closed("read"):
            return self._rows.read()

    def rivals(self, attempt: Attempt) -> list[Attempt]:
        """The other attempts that spent any of this one's rows, as can happen when two ledgers meet in an import.

        Whichever came second was no certificate, and we cannot tell which that was.
        """
        if not attempt.rows:
            return []
        sharing = ledger_rows.sharing_rows(self._known_rows(), attempt.split_seed)

        def is_rival(other: Attempt) -> bool:
            if attempt.withheld is None and other.withheld is None:  # formats 1 and 2 keep the rule that issued them
                return other.rows == attempt.rows or not set(other.measurements).isdisjoint(attempt.measurements)
            return other.rows == attempt.rows or other.split_seed in sharing

        return [other for other in self.known() if other.split_seed != attempt.split_seed and is_rival(other)]

    def _why_too_few(self, observations: Observations, m_d: int, own: str) -> str | None:
        is_known, spent_by = ledger_rows.known_among_certifying(self._known_rows(), observations, own)
        new = np.count_nonzero(~is_known)
        if new >= max(m_d, 2):
            return None
        spenders = [attempt for attempt in self.known() if attempt.split_seed in spent_by]
        if new < 2 and spenders:
            return _spent_message(observations, spenders[0])
        borrowers = [run.name for run in self._waiting() if run.prior_key in spent_by - {own}]
        if new < 2 and borrowers:
            return (
                f"The rows of {observations.name} chose the unknowns' values for run {borrowers[0]}, so they can "
                "certify only that. Another network or equation takes new measurements."
            )
        if new < 2 and not observations.has_reserve:
            return (
                f"The rows of {observations.name} have been looked at, and a file of under {ROWS_TO_RESERVE:,} rows "
                "can certify only before that. Certifying takes new measurements."
            )
        advice = f"Certify with m_d at most {new:,}, or add" if new >= 2 else "Certifying takes"
        return (
            f"Of the {len(is_known):,} {observations.certifying_name} that could certify, {is_known.sum():,} were seen "
            f"or spent in another upload or run. {advice} new measurements."
        )

    def why_not(self, setup: Setup, split_seed: str = "", m_d: int = 0) -> str | None:
        """Why uploaded rows cannot certify, or None if they can. Unlike other points, they cannot be drawn again.

        Args:
            split_seed: Names the attempt. Without it, rows that were spent pass, since this may be the same attempt.
            m_d: How many unseen rows the attempt needs.
        """
        observations = setup.observations
        if not observations or (not split_seed and self.on_rows(setup)):
            return None
        made = self._attempt(split_seed)
        others = self.rivals(made) if made else self.on_rows(setup)
        if others:
            return _spent_message(observations, others[0])
        return None if made else self._why_too_few(observations, m_d, _borrower(setup))

    def claim(self, setup: Setup, split_seed: str, settings: Settings, spent_on: str) -> Attempt:
        """Enter an attempt, which `spent_on` puts in words, before its split is drawn. Repeating it counts once."""
        observations = setup.observations
        with self._writing():
            if observations:  # so that no row that the prior trained on can certify it
                self._rows.enter_seen(observations, setup.experiment.prior_labels)
            if reason := self.why_not(setup, split_seed, settings.m_d or setup.default_m_d):
                raise InputError(reason)
            attempt = self._attempt(split_seed) or Attempt(
                problem=problem_key(setup.problem),
                rows=observations.digest if observations else None,
                split_seed=split_seed,
                delta=settings.delta,
                one_cap=True,
                withheld=self._to_withhold(observations, _borrower(setup)),
            )
            if not attempt.settings:  # it is new, or of format 1
                attempt = attempt.replace(problem=problem_key(setup.problem), settings=settings, spent_on=spent_on)
            if attempt not in self.read():
                self._write(attempt)
            if observations:
                self._rows.enter_spent(observations, [attempt])
        return attempt

    def _to_withhold(self, observations: Observations | None, own: str) -> str:
        if not observations:
            return ""
        is_known, _ = ledger_rows.known_among_certifying(self._known_rows(), observations, own)
        return np.packbits(is_known).tobytes().rstrip(b"\0").hex()

    def withheld(self, split_seed: str) -> str:
        """The rows that an attempt left out. A fresh split must ask, so none can show rows unrecorded."""
        attempt = self._attempt(split_seed)
        if not attempt:
            raise InputError(_NO_RECORD)
        return attempt.withheld or ""

    def vouch(self, setup: Setup, split_seed: str) -> list[Attempt]:
        """The attempts on the problem. Raises `InputError` unless this one is among them, and is a certificate."""
        if split_seed not in (attempt.split_seed for attempt in self.read()):
            raise InputError(_NO_RECORD)
        if reason := self.why_not(setup, split_seed):
            raise InputError(reason)
        return self.on_problem(setup)

    def behind(self, setup: Setup, split_seed: str) -> list[Attempt]:
        """The attempts that a result must report: none for the usual split, unless the network is the user's."""
        if split_seed:
            return self.vouch(setup, split_seed)
        return self.on_problem(setup) if setup.network.counts_as_attempt else []

    def count_network(self, setup: Setup, settings: Settings) -> None:
        """Enter a user's network as an attempt, since each is given points of its own. It spends no reserve."""
        problem = problem_key(setup.problem)
        split_seed = make_key("network", problem, setup.seed, setup.label_source)
        self.add([Attempt(problem=problem, rows=None, split_seed=split_seed, delta=settings.delta)])

    def add(self, attempts: list[Attempt]) -> None:
        """Enter attempts that were made elsewhere."""
        if not attempts:
            return
        with self._writing():
            here = {attempt.split_seed for attempt in self.read()}
            for attempt in attempts:
                if attempt.split_seed not in here:
                    self._write(attempt)

    def for_export(self, setup: Setup) -> tuple[list[Attempt], KnownRows | None]:
        """The attempts on a run's equations or rows, and what is known of those rows if it has any."""
        attempts = [*self.on_problem(setup), *self.on_rows(setup)]
        rows = None
        if setup.observations:
            rows = self._known_rows().among(setup.observations.fingerprints())
            attempts += [attempt for attempt in self.known() if attempt.split_seed in rows.spent]
        return list(dict.fromkeys(attempts)), rows

    def add_export(self, setup: Setup, attempts: list[Attempt], rows: KnownRows | None) -> None:
        """Enter what `for_export` gave elsewhere. An export of format 2 has no `rows`, so its run must tell."""
        self.add(attempts)
        with self._failing_closed("written"):
            if rows:
                self._rows.add(rows)
            elif setup.observations:
                self._rows.enter_spent(setup.observations, attempts)
                self._rows.enter_seen(setup.observations, EXPLORED)
