"""What a Stable-Baselines3 agent needs of its environment, whether it is a zip or a live model."""

from collections.abc import Callable, Sequence
from typing import Any

from jdrl_gui.base.arrays import Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.atari.options import SB3_PREPROCESSING
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.stateful.pixels import SIDE
from jdrl_gui.policies.outputs import Outputs, Reading, joint_logits
from jdrl_gui.policies.sb3_spaces import WHOLE, Spaces, laid_out, parts_of, stacked

_SCALED = (
    "The policy's own values are for rewards that VecNormalize scaled, or may have scaled, so they "
    "are left out."
)
_ONE_LIFE = (
    "The policy's own values are for the clipped rewards of one life, and these returns are for "
    "the whole game, so they are left out."
)


def env_settings(spaces: Spaces) -> dict[str, Any]:
    """Those under which an environment that has such settings is played as in training."""
    settings: dict[str, Any] = {}
    if spaces.assumed:
        return settings
    if spaces.actions.is_counted and any(spaces.actions.low):
        settings["actions_from_zero"] = True
    screen = spaces.observations.get(WHOLE)
    if screen and screen.is_image and screen.shape[1:] == (SIDE, SIDE):
        settings |= {"preprocessing": SB3_PREPROCESSING, "frame_stack": screen.shape[0]}
    return settings


def require_discrete(name: str, spaces: Spaces) -> None:
    if not spaces.actions.is_counted:
        raise JdrlError(
            f"The policy {name} has the actions {spaces.actions}, and jdrl compares a finite list "
            "of actions. Give an agent that was trained on Discrete or MultiDiscrete ones."
        )


def does_not_fit(name: str, fault: object) -> JdrlError:
    return JdrlError(
        f"The policy {name} does not fit this environment: {fault}. If it was trained with "
        "wrappers, such as a frame stack, give a function that makes the wrapped environment."
    )


def is_recurrent(name: str) -> JdrlError:
    return JdrlError(
        f"The policy {name} is a RecurrentPPO, which has a memory. Load it in a module, and give "
        "module:name for an object that keeps the LSTM's state between calls and clears it in "
        'reset(). The manual\'s page "Your own agent" has one to copy, under Stable-Baselines3.'
    )


def batching(name: str, spaces: Spaces, env: Simulator) -> Callable[[Sequence[Any]], Arrays]:
    """From raw observations to a batch by key, in the order and the layout of training."""
    saved, given = spaces.observations, parts_of(env.raw.observation_space)

    def batch(observations: Sequence[Any]) -> Arrays:
        found = stacked(observations, given)
        for key, part in saved.items():
            if part.is_counted and not spaces.assumed:
                rows = found[key].reshape(len(observations), -1)
                for value in rows[(rows < 0) | (rows >= part.counts)][:1]:
                    raise JdrlError(
                        f"The policy {name} cannot take the observation {value}, because "
                        f"Stable-Baselines3 counts {part} from 0 and fails on it too. Train and "
                        "play it with a wrapper that makes the observations start at 0."
                    )
        return {key: laid_out(found[key], part.shape) for key, part in saved.items()}

    return batch


def actor_critic(env: Simulator, spaces: Spaces, logits: Reading, values: Reading) -> Outputs:
    """Its network has a logit for each action, or for each value of each choice in turn."""
    return Outputs(
        lambda seen: joint_logits(env, logits(seen), spaces.actions.counts), True, values, False
    )


def with_fair_values(outputs: Outputs, env: Simulator, scaled: bool) -> Outputs:
    """Less its own values, if it learned them for other rewards than this environment's."""
    reason = _SCALED if scaled else _ONE_LIFE if env.raw.trains_by_life else ""
    if not (reason and outputs.quantiles):
        return outputs
    return outputs._replace(quantiles=None, left_out=reason)
