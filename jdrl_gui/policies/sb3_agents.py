"""What a Stable-Baselines3 agent needs of its environment, whether it is a zip or a live model."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.atari.options import SB3_PREPROCESSING
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.stateful.pixels import SIDE
from jdrl_gui.envs.vector_actions import VectorActions
from jdrl_gui.policies.distributions import Choices, Gaussian
from jdrl_gui.policies.memory import LstmMemory, Recurrent
from jdrl_gui.policies.outputs import Outputs, joining
from jdrl_gui.policies.sb3_spaces import WHOLE, Spaces, laid_out, parts_of, stacked

Head = Callable[[Arrays, Array | None], tuple[Array, Array | None]]
"""From a normalised batch by key and an LSTM's state, to an output and the next state.

The state is the pair (h, c) as [2, layers, batch, width]. It is None at first, or with no LSTM.
"""


class Network(NamedTuple):
    """What an agent computes, in the library's own units."""

    gives: Literal["scores", "logits", "gaussian", "actions"]
    """Scores of which the highest is played, a logit for each value of each choice in turn, means
    and then logarithms of standard deviations, or else continuous actions."""
    actor: Head
    squashed: bool = False
    """Whether its actions lie in [−1, 1], which is stretched over the bounds."""
    values: Head | None = None
    """[batch, actions, K] if it gives scores, and otherwise V as [batch, 1, 1]."""
    critics: Callable[[Arrays, Array], Array] | None = None
    """From a batch and actions [batch, M, D] in [−1, 1], to [batch, M, critics, K]."""
    entropy_coefficient: float = 0.0
    recurrent: bool = False
    gamma: float | None = None
    masked: bool = False


def stateless(function: Callable[[Arrays], Array]) -> Head:
    return lambda seen, _: (function(seen), None)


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


def does_not_fit(name: str, fault: object) -> JdrlError:
    return JdrlError(
        f"The policy {name} does not fit this environment: {fault}. If it was trained with "
        "wrappers, such as a frame stack, name them in the environment setting wrappers, or give a "
        "function that makes the wrapped environment."
    )


def _batching(name: str, spaces: Spaces, env: Simulator) -> Callable[[Sequence[Any]], Arrays]:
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


def agent_outputs(
    name: str,
    network: Network,
    spaces: Spaces,
    normalised: Callable[[Arrays], Arrays],
    env: Simulator,
) -> Outputs:
    """On raw observations, with actions in the environment's units. Values are as it gives them."""
    batch, vectors = _batching(name, spaces, env), env.vector_actions

    def on_raw(head: Head, finish: Callable[[Array], Array] = np.asarray) -> Recurrent:
        def step(seen: list[Any], state: Array | None) -> tuple[Array, Array | None]:
            output, state = head(normalised(batch(seen)), state)
            return finish(output.astype(float)), state

        return step

    actor = on_raw(network.actor, _finishing(network, spaces, env))
    outputs = Outputs(
        lambda seen: actor(seen, None)[0],
        samples=network.gives in ("logits", "gaussian"),
        per_action=network.gives == "scores",
        gamma=network.gamma,
        masked=network.masked,
        entropy_coefficient=network.entropy_coefficient,
    )
    if vectors and outputs.samples:
        chooses = network.gives == "logits"
        drawing = Choices(vectors) if chooses else Gaussian(vectors, network.squashed)
        outputs = outputs._replace(distribution=drawing)
    if vectors and (critics := network.critics):
        return outputs._replace(
            action_values=lambda seen, x: critics(normalised(batch(seen)), _scaled(vectors, x))
        )
    if network.values is None:
        return outputs
    values = on_raw(network.values)
    if not network.recurrent:
        return outputs._replace(quantiles=lambda seen: values(seen, None)[0])
    memory, valuing = (LstmMemory(name, env, each) for each in (actor, values))
    return outputs._replace(memory=memory, remembered_values=valuing.scores)


def _finishing(network: Network, spaces: Spaces, env: Simulator) -> Callable[[Array], Array]:
    """From the actor's output to the scores of `Outputs`."""
    if not (vectors := env.vector_actions):
        return joining(env, spaces.actions.counts)
    if network.gives != "actions":
        return np.asarray
    if not network.squashed:
        return vectors.nearest
    return lambda actions: vectors.nearest(vectors.stretched(actions))


def _scaled(vectors: VectorActions, actions: Array) -> Array:
    """To [−1, 1], as the replay buffer holds them."""
    return np.asarray(2 * (actions - vectors.low) / (vectors.high - vectors.low) - 1, np.float32)
