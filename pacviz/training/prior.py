"""Training a network from scratch. The prior sees physics alone, unless it is given labels of its own."""

from collections.abc import Callable
from functools import partial

from pacviz.common.errors import NotFiniteError
from pacviz.experiments.recipes import GaussNewton
from pacviz.networks.cores import Map, own_threads
from pacviz.networks.device import to_numpy
from pacviz.problems.problem import DATA
from pacviz.records.weights import Checkpoint, Prior, Status
from pacviz.training.losses import LossWithUnknowns
from pacviz.training.preparation import Preparation
from pacviz.training.race import ELIMINATIONS, GUIDED_ELIMINATIONS, Race, Training, most_steps
from pacviz.training.stopping import Stopping

CONVERGED = 1e-3  # the held-out risk in natural units, relative to a constant network's
SHALLOW_TURN = 1 / 15  # of the steps
GUIDED_UNIT = 5  # multiplies the tolerance. With a guide, a small risk no longer hides a larger error
SINGULAR_SHARE = 0.15  # of the PDEs' risk: if corners hold more, the solution is taken to be singular there
SINGULAR_RISK = 1e-7  # unless that risk is under this, relative to a constant network's


class PriorTraining(Preparation):
    """Trains a perceptron on a problem, by racing several starts. The same arguments give the same weights."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._eliminations = GUIDED_ELIMINATIONS if self.guide else ELIMINATIONS
        self._end_of_race = int(self._eliminations[-1][0] * self.optimiser.steps)
        self.stopping = None
        if isinstance(self.optimiser, GaussNewton):
            unit = GUIDED_UNIT if self.guide else self._constant_risk(self.importance)
            self.stopping = Stopping(self.optimiser, self.optimiser.tolerance * unit)

    def run(self, checkpoint: Checkpoint | None, watch: Callable[[Race], None]) -> Prior:
        """Trains the prior, from any `checkpoint` on. `watch` is called after each round of steps."""
        with own_threads(self.device, self.architecture.width) as parallel_map:
            race = self._resume(checkpoint, parallel_map) if checkpoint else self._line_up(parallel_map)
            after_round = partial(watch, race)
            while len(race.alive) > 1:
                self._run_to_elimination(race, after_round)
            if not race.is_over:
                race.leader.run(self._end_of_race, after_round, lambda training: self._usual_end(training) is None)
                race.is_over = True
                if self._fails_at_corners(race.leader):
                    race.hand_over(len(self.starts), self._begin(len(self.starts), parallel_map))
            winner = race.leader
            winner.run(self.optimiser.steps, after_round, lambda _: self._usual_end(winner) is None)
            winner.run(self._last_step(race) or 0, after_round, lambda _: True)  # any extra effort
        loss = winner.watched[0][0]
        return Prior(
            weights=to_numpy(winner.kept[0, : winner.network.architecture.size]),
            coefficients=tuple(loss.coefficients(winner.kept).tolist()) if isinstance(loss, LossWithUnknowns) else None,
            network=winner.network.architecture,
            scaling=self.scaling,
            status=self._status(winner),
            curve=winner.curve,
        )

    def planned_steps(self, race: Race | None = None) -> int:
        """The most steps that all starts can take together, or the exact number once the winner's last is known."""
        if race and len(race.alive) == 1 and (last_step := self._last_step(race)):
            return race.dropped_steps + last_step
        return most_steps(len(self.starts), self.optimiser.steps, self._eliminations)

    def _line_up(self, parallel_map: Map) -> Race:
        """A race between the starts whose first risks are finite."""
        trainings = [self._begin(index, parallel_map) for index in range(len(self.starts))]
        finite = {index: training for index, training in enumerate(trainings) if not training.not_finite}
        if not finite:
            raise NotFiniteError(trainings[0].not_finite)
        return Race(finite)

    def _resume(self, checkpoint: Checkpoint, parallel_map: Map) -> Race:
        alive = {}
        for saved in [checkpoint, *checkpoint.others]:
            alive[saved.start] = self._begin(saved.start, parallel_map)
            alive[saved.start].resume(saved)
        return Race(alive, checkpoint.dropped_steps, checkpoint.eliminations, checkpoint.is_over)

    def _usual_end(self, training: Training) -> int | None:
        return self.stopping.usual_end(training.curve.steps, training.risks) if self.stopping else None

    def _last_step(self, race: Race) -> int | None:
        usual_end = self._usual_end(race.leader)
        if usual_end is None or not self.stopping:
            return None
        return self.stopping.last_step(usual_end, race.dropped_steps)

    def _run_to_elimination(self, race: Race, after_round: Callable[[], None]) -> None:
        """Each start takes its turn, and goes on while it is on course. A leader that has finished wins at once.

        After the first elimination, so does a deep leader that is near its guide.
        """
        share, survivors = self._eliminations[race.eliminations]

        def has_arrived(index: int, training: Training) -> bool:
            may_win_early = self.guide and race.eliminations and not self.starts[index].shallow
            is_near = bool(may_win_early) and not training.is_far and training is race.leader
            return is_near or self._usual_end(training) is not None

        def goes_on(index: int, training: Training) -> bool:
            # A shallow start's steps are cheap, and it often waits on a plateau before it plunges.
            turn = max(share, SHALLOW_TURN) if self.starts[index].shallow else share
            has_time = training.step < max(int(turn * self.optimiser.steps), 1)
            on_course = self.stopping is not None and self.stopping.on_course(training.risks)
            return not has_arrived(index, training) and (has_time or on_course)

        for index, training in race.alive.items():
            training.run(self.optimiser.steps, after_round, partial(goes_on, index))
            if has_arrived(index, training) and training is race.leader:
                survivors = 1
                break
        race.eliminate(self.starts, survivors)

    def _fails_at_corners(self, training: Training) -> bool:
        """Whether much of the PDEs' risk lies next to corners, when the race ends."""
        if not self.corners or self.problem.hints.activation == "sine":
            return False
        weights = training.optimiser.state["position"]  # the kept ones would be those that hide it best
        risk = at_corners = 0.0
        for loss, rows in training.watched:
            if loss.equation.interior:
                losses = self.importance[loss.name] * to_numpy(loss.residual(weights, rows)[0]) ** 2
                risk += losses.mean()
                at_corners += (losses * self.corners.is_close(to_numpy(rows))).mean()
        return at_corners > SINGULAR_SHARE * risk and risk > SINGULAR_RISK * self._constant_risk(self.importance)

    def _status(self, training: Training) -> Status:
        if training.not_finite:
            return "diverged"
        if training.is_far:
            return "not converged"
        # Noise in the prior's own labels is no fault of the network.
        names = [name for name in training.curve.risks if not (self.observed and name == DATA)]
        kept = training.kept_index
        risk = sum(self._natural_weights[name] * training.curve.risks[name][kept] for name in names)
        return "converged" if risk <= CONVERGED * (self._constant_risk(self._natural_weights) or 1) else "not converged"
