"""Computing each stage of a `Run`. Importing this imports torch."""

import math
import time
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pacviz import records
from pacviz.bounds.constants import summarise_probes
from pacviz.common.model import Floats
from pacviz.pinn import measure
from pacviz.pinn.device import Noise, Tensor, choose_device
from pacviz.pinn.losses import Loss
from pacviz.pinn.network import Network
from pacviz.pinn.posterior import Objective, PosteriorTraining
from pacviz.pinn.prior import PriorTraining
from pacviz.pinn.training import Training
from pacviz.pipeline.evaluation import Evaluation
from pacviz.pipeline.progress import Progress
from pacviz.pipeline.run import Run, Weights
from pacviz.presets import Recipe
from pacviz.problems.expressions import evaluate
from pacviz.problems.problem import DATA, DATA_EQUATION
from pacviz.problems.sampling import exact_values, grid, sample, stream
from pacviz.store import Entry, make_key

CHECKPOINT_SECONDS = 15
RECHECK_DRAWS = 3
SPREAD_DRAWS = 48
MAP_SHAPE, SPREAD_SHAPE, PREVIEW_SHAPE = (97, 97), (48, 32), (48, 40)  # (t, x)


class Stages:
    """One method per stage. `Run` has already decided that the result is missing."""

    def __init__(self, run: Run, device: str, report: Callable[[Progress], None]) -> None:
        self.run, self.report, self.device = run, report, choose_device(device)
        self.problem, self.splits, self.seed = run.problem, run.splits, run.experiment.seed
        self.equations = {equation.name: equation for equation in (*self.problem.equations, DATA_EQUATION)}

    def compute(self, stage: str, key: str, arguments: tuple[Any, ...]) -> Entry[Any]:
        checkpoint_key = make_key("checkpoint", key)
        if stage in ("prior", "baseline"):
            arguments = (checkpoint_key, *arguments)
        entry = self.run.store.put(key, getattr(self, stage)(*arguments))
        if key not in self.run.store.unsaved:
            self.run.store.discard(checkpoint_key)
        return entry

    @cached_property
    def network(self) -> Network:
        return Network(self.run.prior.network, self.problem, self.run.prior.scaling, self.device)

    def _loss(self, name: str) -> Loss:
        return Loss(self.equations[name], self.network)

    def _centre(self, weights: Weights, sigma: float) -> Tensor:
        offset = self.run.posterior(weights).offset.astype(float) if weights.objective else 0
        return self.network.tensor(self.run.prior.weights + sigma * offset)[None]

    def _on_grid(self, shape: tuple[int, int]) -> Floats:
        return grid(self.problem, shape[1], shape[0])

    def _train(self, title: str, checkpoint_key: str, recipe: Recipe, points: dict[str, Floats]) -> records.Prior:
        store, training = self.run.store, PriorTraining(self.problem, recipe, self.seed, points, self.device)
        saved_at, total, preview_points = time.monotonic(), training.planned_steps(), self._on_grid(PREVIEW_SHAPE)

        def watch(current: Training, done: int, winner: int | None) -> None:
            nonlocal saved_at
            preview = measure.field(current.network, current.kept, preview_points).reshape(PREVIEW_SHAPE).tolist()
            self.report(Progress(stage=title, done=done, total=total, curve=current.curve, preview=preview))
            if winner is not None and not current.not_finite and time.monotonic() - saved_at > CHECKPOINT_SECONDS:
                store.put(checkpoint_key, current.checkpoint(winner))
                saved_at = time.monotonic()

        self.report(Progress(stage=title, total=total))
        checkpoint = store.get(checkpoint_key, records.Checkpoint)
        return training.run(checkpoint.record if checkpoint else None, watch)

    def prior(self, checkpoint_key: str) -> records.Prior:
        points = {name: self.splits.points(name, "prior") for name in self.run.physics}
        return self._train("Training the prior", checkpoint_key, self.run.recipe, points)

    def baseline(self, checkpoint_key: str, sigma: float) -> records.Baseline:
        recipe, points = self.run.recipe, self.splits.points
        both = {name: np.concatenate([points(name, "prior"), points(name, "posterior")]) for name in self.run.physics}
        recipe = recipe.replace(optimiser=recipe.optimiser.replace(steps=recipe.baseline_steps))
        trained = self._train(
            "Training the baseline", checkpoint_key, recipe, {**both, DATA: points(DATA, "posterior")}
        )
        network = Network(trained.network, self.problem, trained.scaling, self.device)
        centre, risks = network.tensor(trained.weights)[None], {}
        for name in self.run.losses:
            loss = Loss(self.equations[name], network)
            risks[name] = measure.under_noise(loss, centre, sigma, points(name, "test"), (self.seed, "test"), False)[
                0
            ].mean()
        return records.Baseline(steps=trained.curve.steps[-1], test_risks=risks)

    def sigma(self) -> records.DefaultSigma:
        """The largest rung at which noise at most doubles the physics risk on calibration points, by bisection."""
        centre, ladder = self._centre(Weights(), 0), self.run.recipe.ladder
        self.report(Progress(stage="Choosing σ"))
        pairs = [(self._loss(name), self.splits.points(name, "calibration")) for name in self.run.physics]
        noiseless = sum((measure.residuals(loss, centre, points) ** 2).mean() for loss, points in pairs)
        low, high = 0, len(ladder) - 1
        while low < high:
            middle, labels = (low + high + 1) // 2, (self.seed, "calibration")
            noisy = sum(
                measure.under_noise(loss, centre, ladder[middle], points, labels, False)[0].mean()
                for loss, points in pairs
            )
            low, high = (middle, high) if noisy <= 2 * noiseless else (low, middle - 1)
        return records.DefaultSigma(sigma=ladder[low])

    def reference(self) -> records.Reference:
        scaling, risk = self.run.prior.scaling, 0.0
        for name in self.run.losses:
            equation, points = self.equations[name], self.splits.points(name, "test")
            values: dict[Any, Floats] = dict(zip(("x", "t", "label"), points.T, strict=False))
            values |= {term: np.full(len(points), 0 if any(term.order) else scaling.offset) for term in equation.terms}
            risk += np.mean(evaluate(equation.residual, values) ** 2) / scaling.losses[name]
        return records.Reference(risk=risk)

    def calibration(self, sigma: float) -> records.Calibration:
        centre, losses = self._centre(Weights(), 0), {}
        self.report(Progress(stage="Calibrating"))
        for name in self.run.calibrated:
            points = self.splits.points(name, "calibration")
            values = measure.under_noise(self._loss(name), centre, sigma, points, (self.seed, "calibration"), True)
            if np.isfinite(values).all():
                losses[name] = measure.summarise(values, octaves=14)
        return records.Calibration(losses=losses, broken=[name for name in self.run.calibrated if name not in losses])

    def _offsets(self, purpose: str, count: int, sigma: float) -> Tensor:
        """Random directions, at the distance σ√n of a draw. They are the same at every σ."""
        size = self.network.architecture.size
        directions = stream(purpose, self.seed).standard_normal((count, size))
        return self.network.tensor(sigma * math.sqrt(size) * directions / np.linalg.norm(directions, axis=1)[:, None])

    def _probe(self, networks: Tensor, sigma: float, curves: bool) -> records.Probes:
        count = self.run.recipe.sizes.probe
        measured = [
            measure.losses_and_gradients(self._loss(name), networks, self.splits.points(name, "calibration")[:count])
            for name in self.run.calibrated
        ]
        radius = sigma * math.sqrt(self.network.architecture.size)
        return summarise_probes([pair[0] for pair in measured], [pair[1] for pair in measured], radius, curves)

    def probes(self, sigma: float) -> records.Probes:
        centre, sigmas = self._centre(Weights(), 0), self.run.plotted_sigmas
        self.report(Progress(stage="Probing around the prior", done=sum(s < sigma for s in sigmas), total=len(sigmas)))
        count = self.run.recipe.sizes.directions if sigma else 1
        return self._probe(centre + self._offsets("probes", count, sigma), sigma, curves=True)

    def recheck(self, weights: Weights, sigma: float) -> records.Probes:
        centre = self._centre(weights, sigma)
        self.report(Progress(stage="Checking the constants again"))
        offsets = self._offsets(f"recheck {bool(weights.objective)}", RECHECK_DRAWS, sigma)
        if weights.objective:
            offsets[0] = 0
        return self._probe(centre + offsets, sigma, curves=False)

    def posterior(self, weights: Weights) -> records.Posterior:
        point, schedule = weights.trained_at, self.run.recipe.schedule
        assert point and weights.objective
        at_prior = Evaluation(self.run, point, weights.prior)
        unit = sum(histogram.mean() for histogram in at_prior.constants.source.near.histograms) or 1.0
        objective = Objective(weights.objective, at_prior.statistics, at_prior.caps, at_prior.plan, unit)
        losses = [self._loss(name) for name in self.run.losses]
        points = [
            self.splits.points(name, "posterior", weights.salt)[: point.m_d if name == DATA else None]
            for name in self.run.losses
        ]
        noise = Noise(self.device, self.seed, "posterior training", weights.salt)
        return PosteriorTraining(losses, self._centre(Weights(), 0), point.sigma, objective, noise).run(
            points,
            schedule,
            self.seed,
            lambda done: self.report(Progress(stage="Training the posterior", done=done, total=schedule.steps)),
        )

    def outcome(self, weights: Weights) -> records.Outcome:
        assert weights.trained_at
        trained = Evaluation(self.run, weights.trained_at, weights)
        return records.Outcome(
            at_posterior=vars(trained.statistics),
            at_prior=vars(trained.at_prior.statistics),
            test_risks={name: test.mean() for name, test in zip(self.run.losses, trained.sample.test, strict=True)},
            test_risk=trained.test_risks("sobolev").sum(),
        )

    def measurement(self, weights: Weights, sigma: float, prefixes: tuple[int, ...]) -> records.Measurement:
        centre, names = self._centre(weights, sigma), self.run.losses
        physics, data, test, broken = {}, {}, {}, []
        # Some objectives read the prior's measurement, so a certified posterior must not share its draws.
        draws = weights.salt and f"{weights.salt} {weights.objective}"
        for done, name in enumerate(names):
            title = f"Measuring the {'posterior' if weights.objective else 'prior'}"
            self.report(Progress(stage=title, done=done, total=len(names)))
            loss, points = self._loss(name), self.splits.points(name, "posterior", weights.salt)
            order = measure.draw_order(len(points), scarce=name == DATA)
            values = measure.under_noise(loss, centre, sigma, points[order], (self.seed, "posterior", draws), True)
            tested = measure.under_noise(
                loss, centre, sigma, self.splits.points(name, "test"), (self.seed, "test"), False
            )
            if not (np.isfinite(values).all() and np.isfinite(tested).all()):
                broken.append(name)
                continue
            test[name] = measure.summarise(tested)
            if name == DATA:
                data = {m: measure.summarise_prefix(values, order, m) for m in prefixes}
            else:
                physics[name] = measure.summarise_prefix(values, order, len(points))
        relative, over_variation = self._solution_errors(centre)
        return records.Measurement(
            physics=physics,
            data=data,
            test=test,
            broken=broken,
            relative_l2_error=relative,
            error_over_variation=over_variation,
        )

    def _solution_errors(self, centre: Tensor) -> tuple[float | None, float | None]:
        """Against the exact solution, or else the test observations: over u's size, and over its variation."""
        if self.problem.solution is not None:
            points = sample(self.problem, self.run.recipe.sizes.test, self.seed, DATA, "test")
            truth = exact_values(self.problem, points)
        elif self.splits.labels:
            points = self.splits.points(DATA, "test")
            truth = points[:, 2]
        else:
            return None, None
        error = np.sqrt(np.mean((measure.field(self.network, centre, points)[0] - truth) ** 2))
        size, variation = np.sqrt(np.mean(truth**2)), truth.std()
        return (error / size if size else None), (error / variation if variation else None)

    def maps(self, weights: Weights, sigma: float) -> records.Maps:
        centre, points, scaling = self._centre(weights, sigma), self._on_grid(MAP_SHAPE), self.network.scaling
        pde = self._loss(next(equation.name for equation in self.problem.equations if equation.role == "PDE"))
        predicted = measure.field(self.network, centre, points)[0]

        def stored(values: Floats) -> Floats:
            return values.reshape(MAP_SHAPE).astype(np.float32)

        return records.Maps(
            predicted=stored((predicted - scaling.offset) / scaling.amplitude),
            error=stored(predicted - exact_values(self.problem, points)) if self.problem.solution else None,
            residual=stored(measure.residuals(pde, centre, points) / pde.unit),
        )

    def spread(self, weights: Weights, sigma: float) -> records.Spread:
        centre = self._centre(weights, sigma)
        noise = Noise(self.device, self.seed, "spread").normal(SPREAD_DRAWS, centre.shape[1], dtype=centre.dtype)
        spread = measure.field(self.network, centre + sigma * noise, self._on_grid(SPREAD_SHAPE)).std(0, ddof=1)
        largest = float(spread.max()) or 1.0
        return records.Spread(largest=largest, relative=(spread / largest).reshape(SPREAD_SHAPE).astype(np.float16))
