"""The ledger of fresh posterior splits. Each is one attempt at δ, so the best of k holds only at kδ."""

from pacviz.pipeline.run import Run
from pacviz.records import Attempt
from pacviz.settings import Settings
from pacviz.store import make_key


def _attempt(run: Run, settings: Settings) -> Attempt:
    frozen = settings.replace(fresh=True)
    point = run.point(frozen)
    return Attempt(
        problem=make_key("problem", run.problem.physics, run.splits.label_source),
        rows=run.splits.rows_digest,
        salt=run.weights(frozen, point).salt,
        delta=point.delta,
    )


def _ledger(run: Run) -> list[Attempt]:
    return [entry.record for key in run.store.keys("attempt") if (entry := run.store.get(key, Attempt))]


def attempts(run: Run) -> list[Attempt]:
    """All the attempts on this problem, whatever their seed or network."""
    problem = make_key("problem", run.problem.physics, run.splits.label_source)
    return [attempt for attempt in _ledger(run) if attempt.problem == problem]


def why_not_fresh(run: Run, settings: Settings) -> str | None:
    """Uploaded rows cannot be drawn again, so their reserve serves one choice of settings."""
    if not run.splits.observations:
        return None
    if not run.splits.labels["reserve"]:
        return "No rows were reserved at import: that takes at least 1,000 observations."
    wanted = _attempt(run, settings)
    if any(attempt.rows == wanted.rows and attempt.salt != wanted.salt for attempt in _ledger(run)):
        return "The rows reserved at import were spent on other settings. Certifying again takes new measurements."
    return None


def was_attempted(run: Run, settings: Settings) -> bool:
    return run.store.get(make_key("attempt", _attempt(run, settings)), Attempt) is not None


def record_attempt(run: Run, settings: Settings) -> None:
    attempt = _attempt(run, settings)
    run.store.put(make_key("attempt", attempt), attempt)
