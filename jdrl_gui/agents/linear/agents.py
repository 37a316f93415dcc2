"""Runs one learner, or several side by side, on one stream of transitions."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from jdrl_gui.agents.agent import Agent, Budget, Problem, require_shapes, round_steps
from jdrl_gui.agents.linear import learners
from jdrl_gui.agents.linear.exact import MOST_STATES_MAPPED, FixedPoints, exact_answers, rmsve
from jdrl_gui.agents.linear.learners import Diverged, MomentTdLambda, TdLambda
from jdrl_gui.agents.linear.model import ABOUT_VALUE, GRID, LinearModel, cell_centres, estimates
from jdrl_gui.agents.linear.reference import monte_carlo_grid, paths, require_reference
from jdrl_gui.agents.linear.representation import Representation
from jdrl_gui.agents.linear.settings import StreamSettings, StudySettings
from jdrl_gui.agents.linear.streams import ChainStream, Dataset, Transitions
from jdrl_gui.agents.markov import Chain
from jdrl_gui.agents.state_dict import Parts, as_arrays, refill, require_fit
from jdrl_gui.agents.step_sizes import schedule
from jdrl_gui.agents.support import choose_atoms
from jdrl_gui.base.arrays import Array, Arrays, group, under, weighted_correlation
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import TrainingError
from jdrl_gui.base.machine.memory import require_memory

_LARGEST_CHUNK = 20_000


def fixed_points(problem: Problem, settings: StudySettings) -> tuple[FixedPoints, Array]:
    """Of a finite environment, and the probability of starting an episode in each state."""
    env, chain = problem.simulator, Chain.of(problem)
    features, anywhere = Representation.of(env, settings), settings.random_starts
    anywhere = 0.5 * features.tabular if anywhere is None else anywhere
    starts = problem.table.starts(anywhere)
    return FixedPoints(chain, chain.visits(starts, env.time_limit), features), starts


class SideBySide(Agent):
    """The learners that its settings name, which may be only one."""

    def __init__(self, problem: Problem, settings: StreamSettings, budget: Budget) -> None:
        super().__init__(problem, settings, budget)
        self.settings = chosen = settings.completed()
        env, self.rng = problem.simulator, np.random.default_rng(budget.seed)
        self._features = Representation.of(env, chosen)
        self._names = chosen.learners.split(",")
        self._constants: Arrays = {}
        self._scored_states: Array | None = None
        self.stream: ChainStream | Dataset
        runs = chosen.runs if env.table else 1
        self._require_room(runs)
        if env.table:
            # On a busy machine, a threaded solve of a small system is a hundred times slower.
            with threadpool_limits(1):
                self._prepare_finite(runs)
        else:
            self._prepare_continuous()

        def second(bound: float | None = None) -> TdLambda:
            return TdLambda(self._features.second, runs, chosen.lambda_bar, chosen.alpha_bar, bound)

        self.learners: dict[str, list[TdLambda]] = {}
        for name in sorted({"dvtd", "vtd"} & set(self._names)):
            self.learners[name] = [second(chosen.projection if name == "dvtd" else None)]
        if "moment-td" in self._names and chosen.raw_moments:
            self.learners["moment-td"] = [second() for _ in range(chosen.moments - 1)]
        elif "moment-td" in self._names:
            shape = self._features.second, runs, *chosen.moment_rates[:2], chosen.moments
            self.learners["moment-td"] = [MomentTdLambda(*shape)]
        if self._names != ["linear-c51"]:
            rates = chosen.lambda_, chosen.alpha, chosen.projection
            self.learners["td"] = [TdLambda(self._features.value, runs, *rates)]
        self.logits = np.zeros((runs, self._features.second.size, len(self._atoms)))
        self.diverged: dict[str, int] = {}
        self._squared_error = np.nan

    def _require_room(self, runs: int) -> None:
        """Check the memory for the weights, a save's copies of them, and the scored states."""
        chosen, env, features = self.settings, self.problem.simulator, self._features.second
        columns = 2 * len(self._names) + chosen.moments * ("moment-td" in self._names)
        columns += chosen.atoms * ("linear-c51" in self._names)
        traces = chosen.moments**2 if "moment-td" in self._names else 0
        states = env.table.states if env.table else env.start(1, np.random.default_rng(0))
        scored = len(states) if env.table else GRID**2 * (env.space.size == 2)
        active = features.of(states[:1]).indices.size
        require_memory(
            8 * columns * (features.size * (runs + 5) + scored * runs * (active + 3))
            + 8 * traces * features.size * (2 * runs + 1),
            f"Learning {runs * features.size * columns:,} weights",
            "Lower runs, atoms or resolution.",
        )

    @property
    def _atoms(self) -> Array:
        return self._constants.get("atoms", np.zeros(0))

    @cached_property
    def early_steps(self) -> Sequence[int]:
        return round_steps(50, self.total_steps // 10)

    def advance(self, count: int | None = None) -> None:
        usual = min(-(-self.total_steps // 100), _LARGEST_CHUNK)
        if len(self.logits) == 1:  # repeats share a generator, so shorter turns would change them
            usual = self.steps_to_next_stop(usual)
        count = min(count or usual, self.total_steps - self.step)
        steps, chosen = self.stream.take(self.step, count), self.settings
        rates = schedule(self.step, count, self.total_steps, chosen.step_decay)
        if "linear-c51" in self._names:
            sizes = chosen.alpha_c51 * rates
            learners.linear_c51(self.logits, self._atoms, self._features.second, steps, sizes)
        with np.errstate(over="ignore", invalid="ignore"):
            self._learn_moments(steps, rates)
        self.step += count
        if set(self._names) <= self.diverged.keys():
            name, step = min(self.diverged.items(), key=lambda each: each[1])
            raise TrainingError(f"{name} diverged at step {step:,}. Lower the step sizes.")

    def metrics(self) -> dict[str, float]:
        """Each error is a mean over the runs, with its standard deviation beside it."""
        if self._scored_states is None:
            return {"td_error": float(np.sqrt(self._squared_error))}
        truth, found = group(self._constants, "reference"), {}
        weights = {name: np.moveaxis(each, 0, 1) for name, each in self._weights().items()}
        both = estimates(self._features, weights, self._atoms, self._scored_states)
        targets = {"value": truth["value"], "variance": truth["lambda_return_variance"]}
        with np.errstate(over="ignore", invalid="ignore"):
            for (moment, target), by_learner in zip(targets.items(), both, strict=True):
                for name, each in by_learner.items():
                    errors = rmsve(each.T, target, truth["weight"])
                    found[f"{name}_{moment}_error"] = float(errors.mean())
                    found[f"{name}_{moment}_error_spread"] = float(errors.std())
                    if (key := f"{name}_{moment}" if name == "linear-c51" else name) in truth:
                        settled = rmsve(truth[key], target, truth["weight"])
                        found[f"{name}_{moment}_fixed_point"] = float(settled)
                    if self.problem.simulator.table is None:
                        agreement = weighted_correlation(each[:, 0], target, truth["weight"])
                        found[f"{name}_{moment}_correlation"] = agreement
        return found

    def arrays(self) -> Arrays:
        first_run = {name: each[0].copy() for name, each in self._weights().items()}
        return self._constants | under("weights", first_run) | self._divergences()

    def state_dict(self) -> Arrays:
        return as_arrays(self._parts()) | self._divergences()

    def load_state_dict(self, step: int, state_dict: Arrays) -> None:
        self.diverged = {name: int(each[0]) for name, each in group(state_dict, "diverged").items()}
        for name in self.diverged:
            self.learners.pop(name, None)
        self._keep_atoms(state_dict)
        refill(self._parts(), state_dict)
        states = self.stream.parts.get("position", np.zeros((0, 1)))[:, 0]  # no kernel checks these
        require_fit(
            "position", np.all((states >= -1) & (states < self.problem.simulator.space.size))
        )
        self.step = step

    def restart(self, step: int, arrays: Arrays) -> None:
        self._keep_atoms(arrays)

    def _keep_atoms(self, stored: Arrays) -> None:
        """Use the stored atoms instead of the newly chosen ones, with their own fixed point."""
        if not len(self._atoms) or np.array_equal(self._atoms, stored["atoms"]):
            return
        refill({"atoms": self._atoms}, stored)
        if self.problem.simulator.table:
            points = fixed_points(self.problem, self.settings)[0]
            self._constants |= under("reference", points.c51_moments(self._atoms))

    def _parts(self) -> Parts:
        parts = {"logits": self.logits, "atoms": self._atoms}
        for name, own in self.learners.items():
            for index, each in enumerate(own):
                parts |= under(f"{name}/{index}", {"weights": each.weights, "traces": each.traces})
        return {**parts, **self.stream.parts, "rng": self.rng}

    def _divergences(self) -> Arrays:
        return {f"diverged/{name}": np.array([step]) for name, step in self.diverged.items()}

    @classmethod
    def model(cls, problem: Problem, settings: StreamSettings, arrays: Arrays) -> LinearModel:
        chosen = settings.completed()
        features, weights = Representation.of(problem.simulator, chosen), group(arrays, "weights")
        size = features.second.size
        shapes: dict[str, tuple[int, ...]] = {"td": (features.value.size,)}
        shapes |= dict.fromkeys(learners.VARIANCE_LEARNERS, (size,))
        shapes |= {"moment-td": (size, chosen.moments - 1), ABOUT_VALUE: (size, chosen.moments)}
        require_shapes(weights, {name: shapes[name] for name in shapes.keys() & weights.keys()})
        if "linear-c51" in weights or "td" not in weights:
            require_shapes(
                arrays, {"weights/linear-c51": (size, chosen.atoms), "atoms": (chosen.atoms,)}
            )
        require_reference(problem.simulator.space, group(arrays, "reference"))
        return LinearModel(problem, features, arrays)

    def _learn_moments(self, steps: Transitions, rates: Array) -> None:
        if "td" not in self.learners:
            return
        try:
            value = learners.td(self.learners["td"][0], steps, rates)
        except Diverged as stop:  # and with it every learner that it feeds
            self.diverged |= dict.fromkeys(["td", *self.learners], self.step + stop.args[0] + 1)
            self.learners.clear()
            return
        if self._scored_states is None:
            self._squared_error = float((value.errors**2).mean())
        for name, own in list(self.learners.items()):
            try:
                if name == "moment-td":
                    decay = self.settings.moment_rates[2]
                    own_rates = schedule(self.step, len(rates), self.total_steps, decay)
                    learners.moment_td(own, steps, own_rates, value)
                elif name != "td":
                    learners.VARIANCE_LEARNERS[name](
                        own[0], steps, rates, value, self.settings.kappa
                    )
            except Diverged as stop:
                self.diverged[name] = self.step + stop.args[0] + 1
                del self.learners[name]

    def _weights(self) -> Arrays:
        """[runs, features, ...]"""
        weights = {name: own[0].weights for name, own in self.learners.items()}
        if "moment-td" in weights and self.settings.raw_moments:
            weights["moment-td"] = np.stack([x.weights for x in self.learners["moment-td"]], -1)
        elif "moment-td" in weights:
            weights[ABOUT_VALUE] = weights.pop("moment-td")
        return weights | ({"linear-c51": self.logits} if "linear-c51" in self._names else {})

    def _prepare_finite(self, runs: int) -> None:
        chosen, env = self.settings, self.problem.simulator
        points, starts = fixed_points(self.problem, chosen)
        self.stream = ChainStream(points.chain, starts, env.time_limit, runs, self.rng)
        answers = exact_answers(points, chosen.lambda_, chosen.lambda_bar, chosen.kappa)
        if "dvtd" in answers and not chosen.raw_moments:
            answers["moment-td"] = points.moment_td_variance(answers["td"], chosen.moment_rates[0])
        elif "dvtd" in answers and chosen.kappa == 1:
            answers["moment-td"] = answers["vtd"]
        if "linear-c51" in self._names:
            self._constants["atoms"] = atoms = choose_atoms(self.problem, chosen)
            answers |= points.c51_moments(atoms)
        mapped = env.space.size <= MOST_STATES_MAPPED and not points.features.tabular
        if mapped and {"dvtd", "vtd"} & set(self._names):
            answers |= points.error_maps(chosen.kappa)
        self._constants |= under("reference", answers)
        self._scored_states = self.problem.table.states

    def _prepare_continuous(self) -> None:
        chosen, space = self.settings, self.problem.simulator.space
        self.stream = data = Dataset(self.problem, chosen.episodes, self.budget.steps, self.rng)
        self.total_steps = len(data)
        if "linear-c51" in self._names:
            self._constants["atoms"] = choose_atoms(self.problem, chosen, data.return_range)
        answers = paths(data)
        if space.size == 2 and (grid := monte_carlo_grid(data, space))["weight"].any():
            answers |= grid
            self._scored_states = cell_centres(space)
        self._constants |= under("reference", answers)
