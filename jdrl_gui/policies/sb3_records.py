"""What a model records of its training, and whether that shows that it had `VecNormalize`.

A model keeps `_last_obs`, as its network saw it, and `_last_original_obs`, which is:

| Algorithm  | Under VecNormalize                 | Otherwise                      |
|------------|------------------------------------|--------------------------------|
| On-policy  | The first observation of training  | None                           |
| Off-policy | `_last_obs` before normalising     | The observation a step earlier |
"""

import base64
import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.episodes import play
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.policies.inert_pickles import read_pickle
from jdrl_gui.policies.outputs import Outputs
from jdrl_gui.policies.sb3_spaces import Part, Parts, Spaces, by_key, laid_out, parts_of, stacked
from jdrl_gui.policies.sb3_statistics import Statistics

PICKLED = ":serialized:"
_EPISODES, _STEPS = 16, 200
_EXPLORING = 0.1
_LEAP = 3
"""A change this many times larger than any that was played cannot be one environment step."""
_USUAL_CLIP = 10
_DRIFT = 0.2
"""The share of their effect by which statistics may have moved since the model was saved."""


class LastStep(NamedTuple):
    seen: Arrays
    original: Arrays
    """Each by key, with a row for each environment. Empty if the model does not have it."""
    off_policy: bool

    @classmethod
    def of(cls, seen: Any, original: Any, off_policy: bool, parts: Parts) -> Self:
        batches = ({} if each is None else by_key(each) for each in (seen, original))
        seen, original = ({k: laid_out(x[k], parts[k].shape) for k in x} for x in batches)
        return cls(seen, original, off_policy)

    @property
    def is_plain(self) -> bool:
        """Whether it was surely trained with no `VecNormalize`."""
        return bool(self.seen) and not self.original

    @property
    def is_wrapped(self) -> bool:
        """Whether it was surely trained under `VecNormalize`, if only for its rewards."""
        return bool(self.original) and (not self.off_policy or self._changes_dtype)

    @property
    def is_pair(self) -> bool:
        """Whether `seen` comes from `original`, by normalising or else by a step."""
        return self.off_policy and bool(self.seen) and bool(self.original)

    @property
    def _changes_dtype(self) -> bool:
        return any(x.dtype != self.original.get(key, x).dtype for key, x in self.seen.items())

    def needs_statistics(self, parts: Parts) -> bool:
        """Only a Box can be normalised, and it then holds floats."""
        boxes = [key for key, part in parts.items() if part.kind == "Box"]
        floats = any(key not in self.seen or self.seen[key].dtype.kind == "f" for key in boxes)
        return self.is_wrapped and floats

    def was_saved_with(self, statistics: Statistics) -> bool:
        """Whether it turns its own last observations into just what the network last saw."""
        last = statistics.last_observations
        return last is not None and self._error(statistics, last) < 1e-5

    def agrees_with(self, statistics: Statistics) -> bool:
        """Whether it turns the first of a pair into the second, or nearly."""
        if not self.is_pair:
            return False
        effect = max(_distance(each, self.original[key]) for key, each in self.seen.items())
        return self._error(statistics, self.original) <= _DRIFT * min(effect, 2)

    def _error(self, statistics: Statistics, raw: Arrays) -> float:
        if raw.keys() != self.seen.keys():
            return np.inf
        raw = {key: laid_out(each, self.seen[key].shape[1:]) for key, each in raw.items()}
        if any(each.shape != self.seen[key].shape for key, each in raw.items()):
            return np.inf
        expected = statistics.normalised(raw)
        return max(_distance(each, expected[key]) for key, each in self.seen.items())

    @property
    def vectors(self) -> Self:
        """The parts of a pair that `looks_normalised` and `looks_copied` can judge."""
        keys = [
            key
            for key, each in self.seen.items()
            if self.is_pair and each.dtype.kind == "f" and each.ndim < 4
            if np.isfinite([each, self.original[key]]).all()
        ]
        return self._replace(
            seen={key: self.seen[key] for key in keys},
            original={key: self.original[key] for key in keys},
        )

    def looks_copied(self, env: Simulator) -> bool:
        """Whether the pair are equal, though the environment's observation changes at each step.

        `VecNormalize` leaves them so when it scales only the rewards.
        """
        if not self.seen or any((x != self.original[key]).any() for key, x in self.seen.items()):
            return False
        episodes = 0
        for episode in _episodes(env, [env.uniform_policy] * 4):
            rows = np.hstack([episode[key] for key in self.seen])
            if not np.diff(rows, axis=0).any(1).all():
                return False
            episodes += 1
        return episodes > 0

    def looks_normalised(self, env: Simulator, parts: Parts, outputs: Outputs) -> bool:
        """Whether no step or reset of the environment could have led from `original` to `seen`.

        `outputs` are the agent's on raw observations. If those are what it was trained on, it plays
        steps like the last of its training, which random play may never reach.
        """
        if not self.seen or any(np.abs(each).max() > _USUAL_CLIP for each in self.seen.values()):
            return False
        episodes, players = [], [env.uniform_policy, _exploring(env, outputs)] * (_EPISODES // 2)
        for episode in _episodes(env, players):
            episodes.append(episode)
            odd = [
                _unexplained(each, self.original[key], parts[key], [x[key] for x in episodes])
                for key, each in self.seen.items()
            ]
            if len(episodes) > 1 and np.any(odd, axis=0).mean() < 0.5:
                return False
        return len(episodes) == _EPISODES


class Record(NamedTuple):
    spaces: Spaces
    last_step: LastStep
    started: Any
    """When its training began. The zips that one run saves share this."""

    @classmethod
    def of(cls, data: dict[str, Any]) -> Self:
        """From the zip's member "data"."""
        for key in ("observation_space", "action_space"):
            if not isinstance(data.get(key), dict) or PICKLED not in data[key]:
                raise ValueError(f"it does not record its {key}")
        spaces = Spaces.of(*(_value(data[key]) for key in ("observation_space", "action_space")))
        last = (_value(data.get(key)) for key in ("_last_obs", "_last_original_obs"))
        last_step = LastStep.of(next(last), next(last), "tau" in data, spaces.observations)
        return cls(spaces, last_step, data.get("start_time"))


def read_data(content: bytes) -> dict[str, Any]:
    try:
        data = json.loads(content)
    except ValueError as error:
        raise ValueError(f"its 'data' is damaged ({error})") from None
    if not isinstance(data, dict):
        raise ValueError("its 'data' is not a dictionary")
    return data


def _value(entry: Any) -> Any:
    return None if entry is None else read_pickle(base64.b64decode(entry[PICKLED]))[1]


def _distance(first: Array, second: Array) -> float:
    return float(np.abs(first.astype(float) - second).max())


def _exploring(env: Simulator, outputs: Outputs) -> Policy:
    scores = outputs.scores

    def vectors(states: Array, uniforms: Array | None) -> Array:
        assert env.vector_actions is not None
        assert uniforms is not None
        own = outputs.distribution.actions(scores(env.raw.observations(states)), uniforms)
        return np.where(uniforms[:, None] < _EXPLORING, env.vector_actions.random(uniforms), own)

    def probabilities(states: Array) -> Array:
        legal = env.available(states)
        best = np.where(legal, scores(env.raw.observations(states)), -np.inf).argmax(1)
        probabilities = _EXPLORING * legal / legal.sum(1, keepdims=True)
        probabilities[np.arange(len(states)), best] += 1 - _EXPLORING
        return np.asarray(probabilities)

    if env.vector_actions:
        return Policy.from_vectors(vectors, deterministic=False)
    return Policy(probabilities, deterministic=False)


def _episodes(env: Simulator, players: list[Policy]) -> Iterator[Arrays]:
    """The observations of an episode by each, by key, as [steps, entries]."""
    rng, parts = np.random.default_rng(0), parts_of(env.raw.observation_space)
    with suppress(JdrlError):  # an environment may not allow random actions
        for policy in players:
            states = play(env, policy, 1, rng, _STEPS)[1].states
            batch = stacked(env.raw.observations(states), parts)
            yield {key: each.reshape(len(each), -1).astype(float) for key, each in batch.items()}


def _unexplained(seen: Array, original: Array, part: Part, episodes: list[Array]) -> Array:
    """[environments]: where `seen` is neither a step on from `original` nor a first observation."""
    seen, original = (each.reshape(len(each), -1) for each in (seen, original))
    visited, starts = np.concatenate(episodes), np.array([each[0] for each in episodes])
    changes = np.abs(np.concatenate([np.diff(each, axis=0) for each in episodes]))
    leaps = (np.abs(seen - original) > _LEAP * changes.max(0)) & ((changes > 0).mean(0) > 0.5)
    far = ~_near(seen, visited, _LEAP) & _near(original, visited, 1) & (np.ptp(visited, axis=0) > 0)
    outside = ~part.holds(seen) & part.holds(original) & part.holds(visited).all(0)
    whole = ~(visited % 1).any() and not (original % 1).any()
    impossible = outside | (whole & (seen % 1 != 0).all(1, keepdims=True))
    return np.asarray((leaps | far | impossible).any(1) & ~_near(seen, starts, 1).all(1))


def _near(rows: Array, sample: Array, widths: float) -> Array:
    """Which entries lie within the sample's range, widened by so many widths on each side."""
    margin = widths * np.ptp(sample, axis=0)
    return np.asarray((rows >= sample.min(0) - margin) & (rows <= sample.max(0) + margin))
