"""Turns an imported agent's outputs on raw observations into a policy over states."""

import copy
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import FAULTS, JdrlError, blame
from jdrl_gui.envs.policies import Memory, Policy, RawPolicy, picked
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.laws.critic import CriticValues
from jdrl_gui.policies.distributions import ActionDistribution, Choices
from jdrl_gui.policies.memory import Remembering, draws_or_remembers
from jdrl_gui.policies.predicting import Advance, Predictor

SUM_TOLERANCE, _HALF_TOLERANCE = 1e-4, 2e-3
_AT_ONCE = 256
_DETERMINISTIC = ActionDistribution()
_DRAWS_FOR_A_VALUE = 64
_WITH_ENTROPY = (
    "The policy's value estimates include an entropy bonus and assume that it samples its actions, "
    "so they are not shown with these returns."
)
_FIRST_REPEATS, _EARLY, _EARLY_REPEATS, _SELDOM, _KEPT = 100, 1000, 4, 200, 16

Reading = Callable[[list[Any]], Array]
"""Of a list of raw observations."""


class Outputs(NamedTuple):
    scores: Reading
    """[batch, actions]: logits if it `samples`, and otherwise whatever it takes the highest of.

    Where actions are vectors, they are the parameters of its `distribution`."""
    samples: bool
    quantiles: Reading | None = None
    """[batch, entries, K], as `CriticValues` holds them."""
    per_action: bool = True
    gamma: float | None = None
    masked: bool | None = None
    """Whether it was trained with action masks, where that is known."""
    left_out: str = ""
    critic_caveat: str = ""
    """Both are as `Policy` has them."""
    memory: Remembering | None = None
    """If it has one, this gives the scores, for they depend on more than the observation."""
    remembered_values: Callable[[Array], Array] | None = None
    """In place of `quantiles`, if they depend on a memory too. It takes a batch of states."""
    rule: Callable[[list[Any]], list[int] | None] | None = None
    """A quick way to the actions, which gives None where the `scores` must be asked."""
    distribution: ActionDistribution = _DETERMINISTIC
    action_values: Callable[[list[Any], Array], Array] | None = None
    """Its Q critics: from observations and vectors [batch, M, D] to [batch, M, critics, K]."""
    entropy_coefficient: float = 0.0
    """The weight of the entropy bonus in the return that those predict."""
    masked_scores: Callable[[list[Any], Array], Array] | None = None
    """If its `scores` depend on the masks [batch, actions], this gives them from those too."""

    @property
    def has_values(self) -> bool:
        return bool(self.quantiles or self.remembered_values or self.action_values)

    @property
    def advance(self) -> Advance:
        scores = self.scores
        return self.memory.advance if self.memory else lambda seen, *_: (scores(seen), None)

    def values(self, env: Simulator, states: Array) -> Array:
        if self.remembered_values:
            return self.remembered_values(states)
        assert self.quantiles is not None
        return _read(env, self.quantiles, states)


def as_policy(name: str, env: Simulator, outputs: Outputs) -> Policy:
    """A finite environment's policy is tabulated at once."""
    masked, memory = env.raw.suit_policy(name, outputs.masked), outputs.memory
    if env.vector_actions:
        return _vector_policy(name, env, outputs, masked and env.has_masks)
    count, read = len(env.actions), partial(_read, env)

    def probabilities(scored: Callable[[Array], Array], states: Array) -> Array:
        scores, live = np.zeros((len(states), count)), ~env.is_terminal(states)
        if live.any():
            scores[live] = scored(states[live])
        wanted = scores.argmax(1)
        if masked:
            scores[~env.masks(states)] = -np.inf
        if not np.isfinite(best := scores.max(1, keepdims=True)).all():
            row = int(np.isfinite(best).argmin())
            illegal = f"the illegal action {env.actions[wanted[row]]}"
            fault = illegal if best[row] == -np.inf else "numbers that are not finite"
            raise JdrlError(f"The policy {name} gives {fault} at {env.space.label(states[row])}.")
        if not outputs.samples:
            return np.asarray(np.eye(count)[scores.argmax(1)])
        probs = np.exp(scores - best)
        return np.asarray(probs / probs.sum(1, keepdims=True))

    def critic(states: Array) -> CriticValues:
        known = ~env.is_terminal(states)[:, None]
        known = known & env.available(states) if outputs.per_action else known
        quantiles = np.where(known[..., None], outputs.values(env, states), np.nan)
        return CriticValues(quantiles, outputs.per_action)

    def playing(scored: Callable[[Array], Array]) -> Policy:
        return Policy(partial(probabilities, scored), not outputs.samples)

    def scores(states: Array) -> Array:
        if outputs.masked_scores:
            return outputs.masked_scores(env.raw.observations(states), env.masks(states))
        return read(outputs.scores, states)

    policy = playing(memory.scores if memory else scores)
    if memory:
        policy = replace(policy, memory=Memory(running=lambda: playing(memory.running())))
    elif not masked:
        raw = _raw(name, outputs.scores, outputs.samples, outputs.rule)
        policy = replace(policy, raw=raw)
    if env.table:
        table = policy.probabilities(env.table.states)
        table[env.table.terminal_states] = np.eye(count)[0]
        policy = Policy.from_table(table)
    predict = Predictor(
        env.raw,
        outputs.advance,
        lambda x, y: _picked(name, outputs.samples, x, y)[0],
        outputs.masked_scores,
    )
    policy = replace(
        policy, left_out=outputs.left_out, critic_caveat=outputs.critic_caveat, predict=predict
    )
    return replace(policy, critic=critic if outputs.has_values else None, gamma=outputs.gamma)


def _read(env: Simulator, reading: Reading, states: Array) -> Array:
    parts = (states[first : first + _AT_ONCE] for first in range(0, len(states), _AT_ONCE))
    return np.concatenate([reading(env.raw.observations(each)) for each in parts], dtype=float)


def _vector_policy(name: str, env: Simulator, outputs: Outputs, masked: bool) -> Policy:
    """What it does with raw observations must not refer to `env`, as it goes to the workers."""
    scores, distribution, memory = outputs.scores, outputs.distribution, outputs.memory
    samples, weight, critics = outputs.samples, outputs.entropy_coefficient, outputs.action_values
    masked = masked and isinstance(distribution, Choices)

    def drawn(parameters: Array, uniforms: Any) -> Array:
        given = np.asarray(uniforms) if samples and uniforms is not None else None
        actions = np.array(distribution.actions(np.asarray(parameters), given), dtype=float)
        if np.isnan(parameters).any() or not np.isfinite(actions).all():
            raise JdrlError(f"The policy {name} gives numbers that are not finite.")
        return actions

    def playing(scored: Callable[[Array], Array]) -> Policy:
        def vectors(states: Array, uniforms: Array | None) -> Array:
            found = scored(states)
            return drawn(np.where(env.masks(states), found, -np.inf) if masked else found, uniforms)

        return Policy.from_vectors(vectors, not samples)

    def raw(seen: list[Any], uniforms: list[float] | None) -> tuple[list[Array], bool]:
        return list(drawn(scores(seen), uniforms)), samples and uniforms is not None

    def soft(seen: list[Any], uniforms: list[float]) -> tuple[list[Array], list[float]]:
        bonuses = -weight * distribution.log_probabilities(
            found := scores(seen), np.array(uniforms)
        )
        return list(drawn(found, uniforms)), bonuses.tolist()

    def action_values(states: Array, actions: Array) -> CriticValues:
        assert critics is not None
        found = np.asarray(critics(env.raw.observations(states), actions), dtype=float)
        return CriticValues.of_several(found)

    def values(states: Array) -> CriticValues:
        """V, or else the mean of Q over the policy's actions."""
        if not critics:
            found = outputs.values(env, states)
        else:
            count = _DRAWS_FOR_A_VALUE if samples else 1
            parameters = _read(env, scores, states).repeat(count, 0)
            uniforms = np.tile((np.arange(count) + 0.5) / count, len(states))
            actions = drawn(parameters, uniforms).reshape(len(states), count, -1)
            every = action_values(states, actions).quantiles
            groups = np.sort(every.reshape(len(states), -1)).reshape(len(states), 1, -1, count)
            found = groups.mean(-1)
        return CriticValues(np.where(env.is_terminal(states)[:, None, None], np.nan, found), False)

    policy = playing(memory.scores if memory else partial(_read, env, scores))
    if memory:
        policy = replace(policy, memory=Memory(running=lambda: playing(memory.running())))
    elif not masked:
        policy = replace(policy, raw=raw)
    policy = replace(
        policy, gamma=outputs.gamma, left_out=outputs.left_out, critic_caveat=outputs.critic_caveat
    )
    policy = replace(policy, predict=Predictor(env.raw, outputs.advance, drawn))
    if not outputs.has_values:
        return policy
    policy = replace(policy, critic=values, action_values=action_values if critics else None)
    if not weight:
        return policy
    return replace(policy, critic=None, left_out=_WITH_ENTROPY, trained=replace(policy, soft=soft))


def _raw(
    name: str, read: Reading, samples: bool, rule: Callable[[list[Any]], list[int] | None] | None
) -> RawPolicy:
    def act(observations: list[Any], uniforms: list[float] | None) -> tuple[list[int], bool]:
        if rule and (actions := rule(observations)):
            return actions, False
        return _picked(name, samples, read(observations), uniforms)

    return act


def _picked(name: str, samples: bool, scores: Array, uniforms: Any) -> tuple[list[int], bool]:
    scores = np.asarray(scores, dtype=float)
    if not np.isfinite(best := scores.max(1, keepdims=True)).all():
        raise JdrlError(f"The policy {name} gives numbers that are not finite.")
    if not samples:
        return scores.argmax(1).tolist(), False
    probs = np.exp(scores - best)
    return picked(probs / probs.sum(1, keepdims=True), uniforms)


def repeatable(name: str, env: Simulator, scores: Reading) -> Reading:
    """Check that the policy has no randomness or memory of its own, which branches could not share.

    It is asked again about earlier observations: often at first, and then occasionally.
    """
    asked, rng = 0, np.random.default_rng(0)
    earlier: deque[tuple[Any, Array]] = deque(maxlen=_KEPT)

    def checked(observations: list[Any], least_repeats: int = 0) -> Array:
        nonlocal asked
        before, asked = asked, asked + len(observations)
        repeats = _EARLY_REPEATS if before < _EARLY else int(before // _SELDOM != asked // _SELDOM)
        if not repeats:
            return scores(observations)
        latest = copy.deepcopy(observations[-1])
        answers = scores(observations)
        earlier.append((latest, answers[-1]))
        known = list(earlier)
        for index in [-1, *rng.integers(len(known), size=max(repeats, least_repeats)).tolist()]:
            observation, answer = known[index]
            if not np.allclose(scores([copy.deepcopy(observation)])[0], answer, equal_nan=True):
                raise draws_or_remembers(name)
        return answers

    checked(env.raw.observations(env.start(1, np.random.default_rng(0))), _FIRST_REPEATS)
    return checked


@contextmanager
def blamed(name: str) -> Iterator[None]:
    try:
        yield
    except JdrlError:
        raise
    except FAULTS as error:
        raise JdrlError(f"The policy {name} failed. {blame(error)}") from error


def logits_of(probs: Array) -> Array:
    return np.log(probs, out=np.full(probs.shape, -np.inf), where=probs > 0)


@np.errstate(over="ignore", invalid="ignore")
def are_probabilities(rows: Array) -> Array:
    tolerance = _HALF_TOLERANCE if rows.dtype == np.float16 else SUM_TOLERANCE
    return np.asarray((rows.min(-1) >= 0) & (np.abs(rows.sum(-1, float) - 1) <= tolerance))


def action_logits(name: str, env: Simulator) -> Callable[[Any], Array]:
    """Reads one answer: an action, by value or by name, or a probability for each."""
    count = len(env.actions)
    certain = logits_of(np.eye(count))
    known: dict[tuple[Any, ...], int] = {(each,): n for n, each in enumerate(env.actions)}
    known |= {tuple(values): n for n, values in enumerate(env.raw.action_values)}

    def read(answer: Any) -> Array:
        values = np.ravel(answer.detach().cpu() if hasattr(answer, "detach") else answer)
        if values.dtype.kind in "fiubU":
            if (action := known.get(tuple(values.tolist()))) is not None:
                return np.asarray(certain[action])
            if values.dtype.kind != "U" and len(values) == count and are_probabilities(values):
                return logits_of(values.astype(float))
        raise JdrlError(
            f"The policy {name} gave {answer!r:.200}. It must give one of the environment's "
            f"actions, or {count} probabilities that sum to 1."
        )

    return read


def joining(env: Simulator, counts: list[int]) -> Callable[[Array], Array]:
    """To a logit for each action, from those of choices in turn, which have `counts` values."""
    if len(counts) == 1:
        return np.asarray
    choices = np.array(env.raw.action_values) - env.raw.action_values[0]
    places = choices + np.cumsum([0, *counts[:-1]])
    return lambda logits: logits[:, places].sum(-1)
