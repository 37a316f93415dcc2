"""An environment, a law, an agent and a view, as someone outside the package would write them."""

from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from jdrl_gui.agents.agent import Agent, Model, require_shapes
from jdrl_gui.agents.kind import AgentKind, CurvePanel
from jdrl_gui.agents.state_dict import as_arrays, refill
from jdrl_gui.base.options import Options, Structural
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.registry import EnvKind
from jdrl_gui.envs.simulator import Outcome, Simulator
from jdrl_gui.envs.spaces import Dimension, VectorStates
from jdrl_gui.evaluation.query import Query
from jdrl_gui.evaluation.returns import ReturnsQuery
from jdrl_gui.evaluation.rollouts import sample
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import DensityLaw
from jdrl_gui.plots.labels import shape_label
from jdrl_gui.plots.plot import Axis, Chart, Line, Plot, Table, padded
from jdrl_gui.plots.view import TWO_ACTIONS, View

LEVELS = (np.arange(200) + 0.5) / 200


class HarvestOptions(Options):
    price: float = Field(4.0, gt=0, description="What rice pays in the wettest year.")


class Harvest(Simulator):
    """One choice. With rain U from 0 to 1, rice pays price × U and millet pays 2 − U."""

    actions = ("rice", "millet")
    space = VectorStates((Dimension("season", "years", 0, 1),))
    draw_count, discount, time_limit = 1, 0.9, 5
    default_policy = Policy.uniform(lambda states: np.ones((len(states), 2)))

    def __init__(self, options):
        self.price = options.price

    def start(self, count, rng):
        return np.zeros((count, 1))

    def step(self, states, actions, draws):
        rewards = np.where(actions == 0, self.price * draws[:, 0], 2 - draws[:, 0])
        return Outcome(states + 1, rewards, np.ones(len(states), dtype=bool))

    def is_terminal(self, states):
        return states[:, 0] >= 1


@dataclass(frozen=True, eq=False)
class SegmentLaw(DensityLaw):
    """Uniform along the line from the returns `dry` [N] to the returns `wet` [N]."""

    dry: np.ndarray
    wet: np.ndarray

    shape = "segment"

    def describe(self, source):
        return f"{source} straight line"

    def __getitem__(self, index):
        return replace(self, dry=self.dry[index], wet=self.wet[index])

    @property
    def mean(self):
        return (self.dry + self.wet) / 2

    @property
    def covariance(self):
        slope = self.wet - self.dry
        return slope[..., :, None] * slope[..., None, :] / 12

    @property
    def extent(self):
        return np.minimum(self.dry, self.wet), np.maximum(self.dry, self.wet)

    def marginal(self, action):
        return Distribution(np.full(200, 1 / 200), self._points(action))

    def gap(self, first, second):
        return Distribution(np.full(200, 1 / 200), self._points(first) - self._points(second))

    def density(self, first, second, x, y, least_width=0.0):
        total = 0.0
        for across, up in zip(self._points(first)[2::5], self._points(second)[2::5], strict=True):
            distance = ((x - float(across)) ** 2 + (y - float(up)) ** 2) / (2 * least_width**2)
            total = total + np.exp(-np.minimum(distance, 60))
        return total / (40 * 2 * np.pi * least_width**2)

    def thinnest_width(self, first, second):
        return 0.0

    def _points(self, action):
        return self.dry[action] + LEVELS * (self.wet[action] - self.dry[action])


@dataclass(frozen=True, eq=False)
class Segments(Model):
    ends: np.ndarray

    def laws(self, states):
        return SegmentLaw(*(np.tile(end, (len(states), 1)) for end in self.ends))


class ExtremesSettings(Options):
    trials: Structural[int] = Field(10, ge=1, description="Draws tried on each step.")


class Extremes(Agent):
    """Keeps each action's first reward on the lowest draw that it has met, and on the highest."""

    def __init__(self, problem, settings, budget):
        super().__init__(problem, settings, budget)
        self.trials, self.rng = settings.trials, np.random.default_rng(budget.seed)
        self.draws, self.ends = np.array([1.0, 0.0]), np.zeros((2, len(problem.entries)))

    def advance(self):
        task, draws = self.problem.simulator, self.rng.random(self.trials)
        self.draws[:] = min(self.draws[0], *draws), max(self.draws[1], *draws)
        for action in range(len(task.actions)):
            states, shared = task.start(2, self.rng), self.draws[:, None].repeat(task.draw_count, 1)
            self.ends[:, action] = task.step(states, np.full(2, action), shared).rewards
        self.step += self.trials

    def metrics(self):
        return {"unseen": 1 - float(np.ptp(self.draws))}

    def arrays(self):
        return {"ends": self.ends.copy()}

    def state_dict(self):
        return as_arrays({"draws": self.draws, "ends": self.ends, "rng": self.rng})

    def load_state_dict(self, step, state_dict):
        self.step = step
        refill({"draws": self.draws, "ends": self.ends, "rng": self.rng}, state_dict)

    @classmethod
    def model(cls, problem, settings, arrays):
        require_shapes(arrays, {"ends": (2, len(problem.entries))})
        return Segments(problem, arrays["ends"])


def ranges(focus, canvas):
    low, high = focus.law.extent
    lines = [
        Line(np.array([low[action], high[action]]), np.full(2, action), f"action:{action}", 4)
        for action in range(len(focus.actions))
    ]
    axes = Axis("return", focus.framing.returns), Axis("action", padded(np.arange(len(lines)), 0.5))
    table = [("action", focus.actions), ("low", low), ("high", high)]
    return Plot(
        RANGES.title,
        Chart(*axes, lines),
        lambda: Table.of(table),
        f"{shape_label(focus)}.",
        focus.action_keys,
    )


HARVEST = EnvKind("harvest", "Sow one crop before the rain is known", Harvest, HarvestOptions)
EXTREMES = AgentKind(
    "extremes",
    "The first reward on the luckiest and unluckiest draws",
    ExtremesSettings,
    (CurvePanel("Draws not yet seen", {"unseen": "share"}),),
    load=lambda: Extremes,
)
RANGES = View("ranges", "Ranges", "Each bar runs from worst to best.", ranges, [TWO_ACTIONS])


@dataclass(frozen=True)
class ByHorizonQuery(Query):
    """A new kind of question: each action's mean return at ever longer horizons."""

    returns: ReturnsQuery

    def estimates(self):
        problem, state, means = self.returns.problem, self.returns.state, []
        for horizon in (1, 2, 3):
            means.append(sample(problem.with_horizon(horizon), state, 20_000).mean)
            yield np.array(means)


def by_horizon(focus, canvas):
    means = focus.value(ByHorizonQuery(focus.returns_query))
    horizons = np.arange(len(means)) + 1
    lines = [Line(horizons, each, f"action:{n}") for n, each in enumerate(means.T)]
    chart = Chart(Axis("horizon", (0.5, 3.5)), Axis("mean return", padded(means)), lines)
    columns = [("horizon", horizons), *zip(focus.actions, means.T, strict=True)]
    return Plot(BY_HORIZON.title, chart, lambda: Table.of(columns), "", focus.action_keys)


BY_HORIZON = View(
    "by-horizon",
    "By horizon",
    "Each action's mean return, as more rewards are counted.",
    by_horizon,
    query=lambda focus: ByHorizonQuery(focus.returns_query),
)
