"""One number for each of many states, as the map and the table of states show them."""

import numpy as np

from jdrl_gui.agents.markov import Chain
from jdrl_gui.analysis.pairs import leading_pairs
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.conditioning import NEGLIGIBLE_TAIL
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.spaces import state_key
from jdrl_gui.evaluation.estimates import Estimates
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.intervals import Interval
from jdrl_gui.laws.law import DrawnLaw, Law
from jdrl_gui.laws.moments import Moments
from jdrl_gui.runs.snapshot import Snapshot

Pair = tuple[int, int] | None
"""None stands for each state's own leading pair."""


def spreads(snapshot: Snapshot, states: Array, laws: Law) -> Array:
    return Moments.of(laws).mixed(snapshot.model.entry_probabilities(states)).std[:, 0]


def correlations(snapshot: Snapshot, states: Array, laws: Law, pair: Pair) -> Array:
    every = laws.correlation.reshape(-1, *laws.correlation.shape[-2:])
    first, second = pair or leading_pairs(snapshot, laws, states).T
    return np.asarray(every[np.arange(len(every)), first, second])


def upsets(snapshot: Snapshot, states: Array, laws: DrawnLaw) -> Array:
    greedy = snapshot.model.greedy(states)
    probabilities = laws.probability_of_losing(greedy)
    probabilities[np.arange(len(states)), greedy] = 0
    return np.asarray(probabilities.max(1))


def upset(law: Law, greedy: int) -> float:
    """The largest probability that another action returns more. A tie does not count as a loss."""
    rivals = (each for each in np.flatnonzero(law.available).tolist() if each != greedy)
    return max((law.gap(each, greedy).odds.wins for each in rivals), default=0.0)


def policy_return(law: Law, probabilities: Array) -> Distribution:
    """The state's own return, where each entry is taken with its probability."""
    taken = np.flatnonzero(probabilities).tolist()
    if len(taken) == 1:
        return law.marginal(taken[0])
    parts = [law.marginal(each).steps for each in taken]
    weights = [probabilities[each] * part.weights for each, part in zip(taken, parts, strict=True)]
    values = np.concatenate([each.values for each in parts])
    # Its intervals count one action for each rollout, so they err on the wide side.
    return Distribution(
        np.concatenate(weights), values, count=law.marginal(taken[0]).samples or None
    )


def intervals(snapshot: Snapshot, state: Array, law: Law, pair: Pair) -> dict[str, Interval]:
    """Return intervals for the value, the SD and the correlation at one state, from rollouts."""
    own = policy_return(law, snapshot.model.entry_probabilities(state[None])[0])
    first, second = pair or leading_pairs(snapshot, law, state[None])[0].tolist()
    correlation = law.pair_correlation_interval(first, second)
    return {"value": own.mean_interval, "spread": own.std_interval, "correlation": correlation}


def comparable(snapshot: Snapshot, states: Array, steps: Array | None = None) -> Array:
    """Flags the states at which a critic's unlimited return is nearly the one that is shown.

    `steps` says how far into an episode each is.
    """
    problem, model = snapshot.problem, snapshot.model
    if snapshot.simulator.table is None:
        late = model.unfinished if isinstance(model, Estimates) else ()
        return np.array([state_key(each) not in late for each in states], dtype=bool)
    found = np.ones(len(states), dtype=bool)
    if problem.horizon is None:
        return found
    left = problem.horizon - (steps if steps is not None and problem.episodic else 0 * found)
    chain = Chain.of(problem)
    onward, tails = chain.matrix(chain.discount), (~problem.table.terminal_states).astype(float)
    for horizon in range(problem.horizon + 1):
        if tails.max() <= NEGLIGIBLE_TAIL:
            break
        found[left == horizon] = tails[states[left == horizon]] <= NEGLIGIBLE_TAIL
        tails = onward @ tails
    return found


def critic_values(snapshot: Snapshot, states: Array) -> Array:
    """An imported agent's own value estimates."""
    if snapshot.critic is None:
        return np.full(len(states), np.nan)
    return state_values(snapshot.policy, states)


def state_values(policy: Policy, states: Array) -> Array:
    """By the policy's own critic."""
    assert policy.critic is not None
    critic = policy.critic(states)
    probabilities = policy.probabilities(states) if critic.per_action else 1.0
    return np.where(critic.available.any(1), np.nansum(probabilities * critic.mean, 1), np.nan)
