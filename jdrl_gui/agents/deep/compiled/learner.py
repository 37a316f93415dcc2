"""A learner whose update is one compiled call."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from jdrl_gui.agents.deep.compiled import update as updating
from jdrl_gui.agents.deep.compiled.elementary import f4
from jdrl_gui.agents.deep.compiled.images import ImageUpdate
from jdrl_gui.agents.deep.compiled.loop import Loop
from jdrl_gui.agents.deep.compiled.network import Network, greedy, trace_for
from jdrl_gui.agents.deep.compiled.targets import Targets
from jdrl_gui.agents.deep.compiled.update import AVERAGE, LOGGED, ONLINE, SETS, STEPS, State
from jdrl_gui.agents.deep.experience.collector import Collector, lacking_bits
from jdrl_gui.agents.deep.experience.replay import Batch, Replay
from jdrl_gui.agents.deep.head import Head
from jdrl_gui.agents.deep.learner import NOT_FINITE, Learner, Round, memory_explained
from jdrl_gui.agents.deep.networks import LIGHT_WEIGHTS
from jdrl_gui.agents.state_dict import refill
from jdrl_gui.base.arrays import Array, Arrays, under
from jdrl_gui.base.compiling import entry, expect, passed
from jdrl_gui.base.errors import TrainingError


class CompiledLearner(Learner):
    """A subclass supplies its loss, and whatever sizes that reads from a `Targets`."""

    logged: ClassVar[str]
    """The name of the metric that the loss returns."""

    def __init__(
        self,
        head: Head,
        rng: np.random.Generator,
        loss: Callable[[Targets], float],
        atoms: int = 1,
        scaled: int = 0,
        **sizes: Any,
    ) -> None:
        super().__init__(head, "cpu", rng)
        with memory_explained(self.device):
            self.state = state = _empty_state(head, atoms, scaled, sizes)
        self.load_weights(head.first_weights(rng))
        self._loss, self._loop = loss, Loop()
        updates = ImageUpdate.functions if state.network.front else (updating.update,)
        rescaling = [updating.adapt_scale] if scaled else []
        expect(loss, *updates, *rescaling, *Loop.functions_for(head.problem))
        self._images = ImageUpdate(state, loss, self.named) if state.network.front else None
        if not self._images:
            self._update = entry(updating.update, state, passed(loss, state.targets), 0.0)
        if Loop.suits(head.problem):
            Loop.compile_now(state, loss, head.problem)

    def greedy(self, observations: Array, available: Array | None = None) -> Array:
        state, count = self.state, len(observations)
        inputs = self._images.product(observations) if self._images else observations
        inputs = np.ascontiguousarray(inputs, f4).reshape(count, -1)
        lacking = np.zeros(count, np.int64) if available is None else lacking_bits(available)
        trace = state.trace if count <= len(state.trace.places) else trace_for(state.network, count)
        return greedy(state.network, state.weights[ONLINE], inputs, lacking, trace)

    def update(self, batch: Batch[Array], rate: float) -> None:
        if self._images:
            self._count(int(self._images(batch, rate)), 1)
            return
        for place, part in zip(self.state.batch, batch, strict=True):
            place[...] = part.reshape(place.shape)
        self._count(int(self._update(self.state, self._loss, rate)), 1)

    def plays(self, collector: Collector) -> bool:
        return self._loop.suits(collector.problem)

    def play(
        self, rounds: list[Round], collector: Collector, replay: Replay, rng: np.random.Generator
    ) -> None:
        schedule = np.array(rounds, dtype=float)
        averaged = self.averaged + schedule[:, 2].cumsum()
        schedule[:, 2] /= np.maximum(averaged, 1)
        done = self._loop.play(
            self.state, self._loss, schedule, self.updates, collector, replay, rng
        )
        self.averaged = int(averaged[-1])
        self._count(done, len(rounds))

    def average(self) -> None:
        self.averaged += 1
        updating.follow(self.state.weights[AVERAGE], self.state.weights[ONLINE], 1 / self.averaged)

    def metrics(self) -> dict[str, float]:
        (count, self.unreported), tallies = (self.unreported, 0), self.state.tallies
        total, tallies[LOGGED] = float(tallies[LOGGED]), 0
        return {self.logged: total / count} if count else {}

    def arrays(self) -> Arrays:
        named = self.named(AVERAGE if self.averaged else ONLINE)
        return {name: each.copy() for name, each in named.items()}

    def load_arrays(self, arrays: Arrays) -> None:
        self.load_weights(arrays)

    def state_dict(self) -> Arrays:
        """The keys are those of the torch learners, so a run can resume with either backend."""
        tallies = self.state.tallies
        counted = under("step", dict.fromkeys(self.head.shapes, np.array(tallies[STEPS], f4)))
        counted[f"sums/{self.logged}"] = np.array(tallies[LOGGED])
        return {name: each.copy() for name, each in (self.kept() | counted).items()}

    def load_state_dict(self, state_dict: Arrays, replay_kept: bool) -> None:
        refill(self.kept(), state_dict)
        self.state.tallies[STEPS] = state_dict["step/head.bias"].item()
        self.state.tallies[LOGGED] = state_dict.get(f"sums/{self.logged}", np.zeros(())).item()

    def kept(self) -> Arrays:
        """Views of all the state that lasts between updates. A subclass adds its own."""
        sets = (under(name, self.named(row)) for row, name in enumerate(SETS))
        return {name: each for named in sets for name, each in named.items()}

    def named(self, row: int) -> Arrays:
        """Views of one set of weights."""
        shapes = self.head.shapes
        parts = np.split(self.state.weights[row], np.cumsum(list(map(math.prod, shapes.values()))))
        return {name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=False)}

    def load_weights(self, arrays: Arrays) -> None:
        refill(self.named(ONLINE), arrays)
        self.state.weights[: AVERAGE + 1] = self.state.weights[ONLINE]

    def _count(self, done: int, wanted: int) -> None:
        self.updates += done
        self.unreported += done
        if done < wanted:
            raise TrainingError(NOT_FINITE)


def _empty_state(head: Head, atoms: int, scaled: int, sizes: dict[str, Any]) -> State:
    settings, problem, space = head.settings, head.problem, head.problem.simulator.space
    layout = settings.width, settings.layers, sum(head.sizes), bool(space.names), atoms
    front = sum(math.prod(head.shapes[name]) for name in LIGHT_WEIGHTS) if space.has_images else 0
    network = Network(0 if front else int(space.shape[0]), *layout, head.columns, front)
    shape = count, branches = settings.batch_size, 2 if head.forks else 1
    trace = trace_for(network, count * branches)
    returns, discounts = np.zeros((2, *shape), f4)
    seen, ahead = np.zeros((2, *trace.inputs.shape), f4)
    actions, next_actions = np.zeros((2, count * branches), np.int64)
    predicted, after, gradients = np.zeros((3, *shape, head.columns.shape[1]), f4)
    targets = Targets(
        predicted,
        after,
        returns,
        discounts,
        merged=np.zeros(count, bool),
        units=np.array([0, 1, -np.inf, np.inf, -np.inf, np.inf]),
        gradients=gradients,
        moments=np.zeros((count, 5), f4),
        updates=np.full(1, np.inf),
        shuffles=np.zeros((0, 0), np.int64),
        components=0,
        covariances=0,
        embedding=getattr(settings, "embedding", 0),
        slices=0,
        forks=head.forks,
        independent=problem.coupling == "first-step",
        moment_weight=float(getattr(settings, "moment_weight", 0)),
        mean_weight=float(getattr(settings, "mean_weight", 0)),
    )
    return State(
        network,
        np.zeros((len(SETS) + 1, sum(map(math.prod, head.shapes.values()))), f4),
        np.zeros(3),
        trace,
        Batch(seen, actions, returns, discounts, ahead, next_actions),
        targets._replace(**sizes),
        scaled,
        problem.policy is None,
        float(settings.target_rate),
    )
