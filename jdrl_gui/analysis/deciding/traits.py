"""What sets the episodes of one region of a distribution apart from the rest."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.analysis.deciding.paired_episodes import met
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import number
from jdrl_gui.envs.playing import Episode
from jdrl_gui.envs.stepping import LONGEST_ROLLOUT
from jdrl_gui.evaluation.compiled import Compiled
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.intervals import UNKNOWN, Interval
from jdrl_gui.laws.samples import SampleLaw, Sources
from jdrl_gui.laws.true import Sampled, TrueLaw

# Pairs of episodes to read on each side of the region's edge.
_COMPILED, _STEPPED, _SLOW = 400, 30, 12
_BATCH, _MOST_BATCHES = 500, 400
_MOST_COORDINATES = 32

Facts = dict[tuple[int | None, str, bool], float]
"""The branch (None for both), the description, and whether the trait is true or false."""


class Region(NamedTuple):
    """A rectangle in the plane of two returns."""

    left: float
    right: float
    bottom: float
    top: float

    def holds(self, points: Array) -> Array:
        slack = 1e-9 * max(map(abs, self))
        low, high = np.array([self[::2], self[1::2]]) + np.array([[-slack], [slack]])
        return np.asarray(((points >= low) & (points <= high)).all(1))


class Trait(NamedTuple):
    branch: int | None
    words: str
    is_share: bool
    inside: float
    outside: float
    """Both are means over the episodes. NaN if there are none outside."""
    intervals: list[Interval]
    """Of those two."""


@dataclass(frozen=True, eq=False)
class Traits:
    region: Region
    chance: float
    """The probability of the region."""
    counts: tuple[int, int]
    """The pairs of episodes that were read, inside it and outside."""
    found: list[Trait]
    """The most significant first. Differences that sampling noise could explain are left out."""
    complete: bool = True


def arriving_traits(
    problem: Problem, law: TrueLaw, state: Array, pair: tuple[int, int], region: Region
) -> Iterator[Traits]:
    """Yield the traits, from more and more episodes."""
    env, (points, weights) = problem.simulator, law.outcomes.pair(*pair)
    chance = float(weights[region.holds(points)].sum())
    longest = LONGEST_ROLLOUT if law.horizon is None else law.horizon
    batches: Iterator[SampleLaw]
    if kernel := None if law.overrules_table else Compiled.of(problem, longest):
        rng, wanted = np.random.default_rng(0), _COMPILED
        batches = (kernel.play(state, _BATCH, rng) for _ in range(_MOST_BATCHES))
    else:  # rollouts are costly, so the distribution's own are played again
        wanted, batches = _SLOW if env.slow or env.source else _STEPPED, _own_rollouts(law)
    read: tuple[list[Facts], list[Facts]] = [], []
    wanted_by_side = wanted * (chance > 0), wanted * (0 < chance < 1 - 1e-9)
    for batch in batches:
        within = region.holds(batch.returns[:, pair])
        rows = (
            np.flatnonzero(flags)[: most - len(facts)].tolist()
            for flags, most, facts in zip((within, ~within), wanted_by_side, read, strict=True)
        )
        for turn in itertools.zip_longest(*rows):
            for facts, row in zip(read, turn, strict=True):
                if row is not None:
                    every = batch.sources.replay(row)
                    facts.append(_facts(problem, [every[each] for each in pair]))
            if not kernel:
                yield replace(_compared(region, chance, *read), complete=False)
        if tuple(map(len, read)) == wanted_by_side:
            break
    yield _compared(region, chance, *read)


def _own_rollouts(law: TrueLaw) -> Iterator[SampleLaw]:
    outcomes = law.outcomes
    assert isinstance(outcomes, Sampled)
    returns, sources = outcomes.returns, outcomes.sources
    if returns is None:  # so many that one for each point will do
        rows = outcomes.rows
        assert rows is not None
        again = len(rows), lambda row: outcomes.sources.replay(int(rows[row]))
        returns, sources = outcomes.points, Sources((again,))
    yield SampleLaw(returns, np.zeros(len(returns), dtype=bool), sources=sources)


def _facts(problem: Problem, episodes: list[Episode]) -> Facts:
    env, forced = problem.simulator, problem.hold if problem.per_action else 0
    together = met(env, *episodes)
    facts: Facts = {
        (None, "never separate", True): float(together.all()),
        (None, "separate, then meet again", True): float((np.diff(together.astype(int)) > 0).any()),
    }
    space = env.space
    for branch, episode in enumerate(episodes):
        states = episode.states[1:]
        facts[branch, "steps", False] = len(states)
        ended = bool(env.is_terminal(episode.states[-1:])[0])
        if space.names or env.listing:
            names = [
                space.format(each)
                for each in space.distinct(env.places(states[: -1 if ended else None]))
            ]
            facts |= {(branch, f"passes through {name}", True): 1.0 for name in names}
            facts[branch, f"ends in {space.format(episode.states[-1])}", True] = float(ended)
            facts |= {(branch, words, True): 1.0 for words in _moves(problem, episode)}
            continue
        facts[branch, "ends", True] = float(ended)
        chosen = episode.actions[forced:]
        for action, name in enumerate(env.action_labels if len(chosen) else ()):
            facts[branch, f"fraction of steps that play {name}", False] = float(
                (chosen == action).mean()
            )
        if env.vector_actions and len(chosen):
            for name, column in zip(env.vector_actions.names, chosen.T, strict=True):
                facts[branch, f"mean {name}", False] = column.mean()
        if not space.has_images and len(space.labels) <= _MOST_COORDINATES and len(states):
            seen = np.array([space.coordinates(each) for each in states], dtype=float)
            for label, column in zip(space.labels, seen.T, strict=True):
                facts[branch, f"mean {label}", False] = column.mean()
                facts[branch, f"last {label}", False] = column[-1]
    return facts


def _moves(problem: Problem, episode: Episode) -> Iterator[str]:
    """Describe what a finite MDP's states omit: a random reward, or a choice based on memory."""
    env = problem.simulator
    if (table := env.table) is None or table.reward_noise.any():
        return
    states, actions, rewards = episode.states[:-1], episode.actions, episode.rewards
    listed = table.probability[states, actions] > 0
    varied = ((table.reward[states, actions] != rewards[:, None]) & listed).any(1)
    varied &= not env.presentation.grid  # where it goes with the cell that is reached
    for state, paid in zip(states[varied], rewards[varied].tolist(), strict=True):
        yield f"receives {number(paid)} in {env.space.format(state)}"
    for state, action in zip(states, actions.tolist(), strict=True) if problem.memory.level else ():
        yield f"plays {env.action_labels[action]} in {env.space.format(state)}"


def _compared(region: Region, chance: float, inside: list[Facts], outside: list[Facts]) -> Traits:
    counts, keys = (
        (len(inside), len(outside)),
        list({key: 0 for x in inside + outside for key in x}),
    )
    if not inside:
        return Traits(region, chance, counts, [])
    tables = [
        np.array([[x.get(key, 0.0) for key in keys] for x in side]) for side in (inside, outside)
    ]
    own, shares = tables[0].mean(0), np.array([key[2] for key in keys])
    if outside:
        rest, std = tables[1].mean(0), np.vstack(tables).std(0)
        merits = np.abs(own - rest) / np.where(std > 1e-12 * np.abs(own), std, np.inf)
        # With this many comparisons, noise alone gives differences of this many standard errors.
        noise = math.sqrt(2 * math.log(4 * len(keys))) * math.sqrt(1 / counts[0] + 1 / counts[1])
    else:
        rest, merits, noise = own * np.nan, own * shares, 0.5
    order = np.argsort(-merits.round(9), kind="stable")
    found = []
    for x in order[merits[order] > noise].tolist():
        ends = [_interval(each[:, x], shares[x]) if len(each) else UNKNOWN for each in tables]
        branch, words, is_share = keys[x]
        found.append(Trait(branch, words, is_share, float(own[x]), float(rest[x]), ends))
    return Traits(region, chance, counts, found)


def _interval(values: Array, is_share: bool) -> Interval:
    found = Distribution.of_samples(values)
    return found.probability_interval(found.mean) if is_share else found.mean_interval
