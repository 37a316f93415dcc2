"""A policy as a numpy array, with an axis for each discrete part of the observation."""

import numpy as np

from jdrl_gui.base.archives import are_finite, read_npy
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.policies.outputs import Outputs, action_logits, are_probabilities, logits_of


def table_outputs(name: str, content: bytes, env: Simulator, likeliest: bool) -> Outputs:
    """With `likeliest`, rows that are not probabilities are taken for action values."""
    from gymnasium import spaces  # slow to import

    table, space, count = read_npy(name, content), env.raw.observation_space, len(env.actions)
    parts = list(space.spaces) if isinstance(space, spaces.Tuple) else [space]
    counted = [x for x in parts if isinstance(x, spaces.Discrete | spaces.MultiDiscrete)]
    if len(counted) < len(parts):
        raise JdrlError(
            f"The policy {name} is a table, and this environment's states are not discrete."
        )
    firsts = np.hstack([each.start for each in counted])
    shape = tuple(
        np.hstack([x.n if isinstance(x, spaces.Discrete) else x.nvec for x in counted]).tolist()
    )
    if table.shape not in (shape, (*shape, count)):
        raise JdrlError(
            f"The policy {name} has the shape {table.shape}. This environment needs {shape} for an "
            f"action in each state, or {(*shape, count)} for probabilities."
        )
    if not are_finite(table):
        raise JdrlError(f"The policy {name} must hold finite numbers.")

    def rows(observations: list[object]) -> Array:
        places = np.array([np.hstack([*x] if isinstance(x, tuple) else [x]) for x in observations])  # type: ignore[list-item]
        return np.asarray(table[tuple((places - firsts).T)])

    if table.shape == shape:
        read, values = action_logits(name, env), env.raw.action_values
        if len(values[0]) > 1:  # a composite action goes by its number
            for number in table[~np.isin(table, np.arange(count))][:1]:
                raise JdrlError(f"The policy {name} holds {number}, and no action has that number.")
            table = np.array(values)[table.astype(int)]
        return Outputs(lambda seen: np.array(list(map(read, rows(seen)))), samples=False)
    table = table.astype(float)
    if env.table:
        table[_all_alike(env) & ~are_probabilities(table)] = 1 / count
    if (sound := are_probabilities(table) | ~table.any(-1)).all():
        return Outputs(lambda seen: logits_of(rows(seen)), samples=True)
    if likeliest:
        table = read_npy(name, content)
        return Outputs(rows, False, lambda seen: rows(seen)[..., None])
    place = np.argwhere(~sound)[0].tolist()
    row = ", ".join(f"{each:.4g}" for each in table[tuple(place)])
    raise JdrlError(
        f"The policy {name} has [{row}] at {place}, which are not probabilities that sum to 1. "
        "If they are action values, turn on the setting likeliest (--likeliest)."
    )


def _all_alike(env: Simulator) -> Array:
    """[states]: those in which the choice of action changes nothing."""
    assert env.table is not None
    parts = env.table.probability, env.table.next_state, env.table.reward, env.table.terminal
    return np.asarray(np.all([(each == each[:, :1]).all(axis=(1, 2)) for each in parts], axis=0))
