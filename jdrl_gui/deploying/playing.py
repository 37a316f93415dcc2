"""Plays episodes with an exported file in onnxruntime, or with the policy that it came from."""

import copy
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.deploying.choices import SCORES
from jdrl_gui.deploying.observations import Layout
from jdrl_gui.envs.draws import choose
from jdrl_gui.envs.episodes import LONGEST_WATCHED
from jdrl_gui.envs.stepping import play_steps
from jdrl_gui.runs.snapshot import Snapshot


class Answer(NamedTuple):
    actions: Array
    """[batch] indices."""
    probabilities: Array | None = None
    memory: Array | None = None
    scores: Array | None = None
    """[batch, actions]: its network's, if it has one."""


class Session:
    """It is given only what a user's own loop could give it."""

    def __init__(
        self, model: onnx.ModelProto, snapshot: Snapshot, layout: Layout, actions: Array
    ) -> None:
        probed = copy.deepcopy(model)
        if any(SCORES in node.output for node in model.graph.node):
            probed.graph.output.append(onnx.helper.make_empty_tensor_value_info(SCORES))
        content, options = probed.SerializeToString(), onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise _unfit(error) from None
        self._env, self._layout = snapshot.simulator, layout
        self._actions = actions.reshape(len(actions), -1)
        self._shapes = {each.name: each.shape for each in self._session.get_inputs()}
        self.memory_size: int = self._shapes.get("memory", [0])[-1]

    def __call__(self, states: Array, memory: Array, rewards: Array) -> Answer:
        env = self._env
        feed: Arrays = {
            "observation": self._layout.batch(env.plain.raw.observations(env.places(states))),
            "action_mask": env.masks(states),
            "memory": memory,
            "reward": rewards,
        }
        try:
            values = self._session.run(None, {name: feed[name] for name in self._shapes})
        except Exception as error:
            raise _unfit(error) from None
        found = dict(zip((each.name for each in self._session.get_outputs()), values, strict=True))
        same = found["action"].reshape(len(states), 1, -1) == self._actions
        return Answer(
            same.all(2).argmax(1), *map(found.get, ("probabilities", "next_memory", SCORES))
        )


def _unfit(error: Exception) -> JdrlError:
    return JdrlError(f"Nothing was written, as onnxruntime cannot run the file. {error}")


class Moment(NamedTuple):
    """One step of the episodes that are still going."""

    number: int
    rows: Array
    states: Array
    wanted: Array
    """[rows, actions]: the policy's probabilities."""
    answer: Answer
    """The file's, or with no file the policy's likeliest actions."""
    rewards: Array


def longest_episode(snapshot: Snapshot) -> int:
    return snapshot.problem.horizon or min(snapshot.simulator.time_limit, LONGEST_WATCHED)


def play(
    snapshot: Snapshot,
    session: Session | None,
    file_leads: bool,
    count: int,
    seed: tuple[int, ...],
    longest: int,
) -> Iterator[Moment]:
    """Equal seeds give common random numbers, whichever of the two chooses the actions."""
    env, policy, rng = snapshot.simulator, snapshot.policy, np.random.default_rng(seed)
    memory, paid = np.zeros((count, session.memory_size if session else 0)), np.zeros(count)
    latest: list[tuple[Array, Answer]] = []

    def act(number: int, rows: Array, states: Array) -> tuple[Array, Array]:
        draws, wanted = rng.random((count, 1 + env.draw_count))[rows], policy.probabilities(states)
        answer = session(states, memory[rows], paid[rows]) if session else Answer(wanted.argmax(1))
        if answer.memory is not None:
            memory[rows] = answer.memory
        latest.append((wanted, answer))
        return answer.actions if file_leads else choose(wanted, draws[:, 0]), draws[:, 1:]

    for step in play_steps(env, env.starts.varied(count, rng), act, longest):
        paid[step.rows] = step.rewards
        yield Moment(step.number, step.rows, step.states, *latest.pop(), step.rewards)
