"""Whether an agent's values are for the environment's own rewards, or can be converted to them."""

from contextlib import suppress

import numpy as np

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.episodes import play
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.policies.outputs import Outputs, as_policy
from jdrl_gui.policies.sb3_statistics import RewardScale

_OWN_EPISODES, _RANDOM_EPISODES, _STEPS, _RANDOM_STEPS = 2, 4, 1000, 200
_SCALED = (
    "The policy's value estimates are for rewards that VecNormalize scaled, or may have scaled, "
    "and the scale at the time that it was saved is not known, so the estimates are left out."
)
_ONE_LIFE = (
    "The policy's value estimates are for the clipped rewards of one life, and these returns are "
    "for the whole game, so the estimates are left out."
)


def with_fair_values(
    name: str, outputs: Outputs, env: Simulator, scaled: bool, scale: RewardScale | None
) -> Outputs:
    """Convert its values to the environment's units, or else drop them and record the reason."""
    if not outputs.has_values:
        return outputs
    if scaled and scale is None:
        return _without_values(outputs, _SCALED)
    if env.raw.trains_by_life:
        return _without_values(outputs, _ONE_LIFE)
    if not (scaled and scale):
        return outputs
    if (largest := _largest_reward(name, outputs, env)) > (limit := scale.clip * scale.divisor):
        return _without_values(
            outputs,
            "The policy's value estimates are for rewards that VecNormalize clipped at "
            f"±{limit:.3g}, and this environment's reach {largest:.3g} in magnitude, so the "
            "estimates are left out.",
        )
    factor, values, critics = np.float64(scale.divisor), outputs.quantiles, outputs.action_values
    remembered = outputs.remembered_values
    return outputs._replace(
        quantiles=(lambda seen: factor * values(seen)) if values else None,
        action_values=(lambda seen, actions: factor * critics(seen, actions)) if critics else None,
        remembered_values=(lambda states: factor * remembered(states)) if remembered else None,
        entropy_coefficient=scale.divisor * outputs.entropy_coefficient,
    )


def _without_values(outputs: Outputs, reason: str) -> Outputs:
    return outputs._replace(
        quantiles=None, action_values=None, remembered_values=None, left_out=reason
    )


def _largest_reward(name: str, outputs: Outputs, env: Simulator) -> float:
    """The largest absolute reward. Random play finds the penalties that the agent seldom gets."""
    if env.table:
        return float(np.abs(env.table.reward[env.table.probability > 0]).max())
    own, rng, largest = as_policy(name, env, outputs), np.random.default_rng(0), 0.0
    trials = [(own, _STEPS)] * _OWN_EPISODES
    for policy, steps in trials + [(env.uniform_policy, _RANDOM_STEPS)] * _RANDOM_EPISODES:
        with suppress(JdrlError):  # an environment may not allow random actions
            largest = max(largest, np.abs(play(env, policy, 1, rng, steps)[1].rewards).max())
    return largest
