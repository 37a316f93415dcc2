"""Which outputs of an ONNX model are its policy, where actions are vectors."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.vector_actions import VectorActions
from jdrl_gui.policies.onnx_outputs import later_observations
from jdrl_gui.policies.outputs import Outputs
from jdrl_gui.policies.vector_answers import ACTIONS, NAMES, VectorReader

_NO_ACTION = re.compile("value|prob|entropy", re.IGNORECASE)


def vector_outputs(
    name: str,
    outputs: dict[str, str],
    answer: Callable[[list[str], Any], list[Array]],
    starts: list[Any],
    env: Simulator,
) -> Outputs:
    """`answer` gives the named outputs for one observation. `starts` are some first ones."""
    space = env.vector_actions
    assert space is not None
    seen, keys = [*starts, *later_observations(env)], list(outputs.values())

    def every_output() -> Arrays:
        columns = zip(*(answer(keys, each) for each in seen), strict=True)
        return dict(zip(keys, map(np.concatenate, columns), strict=True))

    tried = every_output()
    named = {key.lower(): key for key in keys if key.lower() in NAMES}
    named = named or {"action": _unnamed_action(name, tried, space)}
    reader = VectorReader(name, space, named)
    wanted = [named[each] for each in reader.keys]

    def scores(batch: list[Any]) -> Array:
        answers = (dict(zip(reader.keys, answer(wanted, x), strict=True)) for x in batch)
        return np.array(list(map(reader, answers)))

    reader.require_clear(parameters := scores(seen))
    for key in (named[x] for x in ACTIONS if x in named and reader.samples):
        given = space.stretched(tried[key]) if "tanh" in key.lower() else tried[key]
        likeliest = reader.distribution.actions(parameters, None)
        alike = given.shape == likeliest.shape and np.allclose(
            space.nearest(given), likeliest, 1e-3, 1e-3
        )
        if not alike and np.array_equal(tried[key], every_output()[key]):  # or else it is a draw
            raise JdrlError(
                f"The output '{key}' of {name} is not the most probable action according to its "
                f"{' and '.join(wanted)}. If tanh is applied to its samples, name the mean "
                "pre_tanh_mean. Or export the action alone."
            )
    return Outputs(scores, reader.samples, distribution=reader.distribution)


def _unnamed_action(name: str, tried: Arrays, space: VectorActions) -> str:
    """The only output that can be an action, if its units are plain."""
    found = [k for k, x in tried.items() if x.shape[1] == space.size and not _NO_ACTION.search(k)]
    advice = "With torch, give output_names to torch.onnx.export."
    if len(found) != 1:
        sizes = ", ".join(f"{key} has {rows.shape[1]}" for key, rows in tried.items())
        raise JdrlError(
            f"jdrl cannot tell which output of {name} is the action, of size {space.size}: "
            f"{sizes}. Name that one action. {advice}"
        )
    rows, is_unit = tried[found[0]], (space.low == -1).all() and (space.high == 1).all()
    may_stretch = not (space.whole or is_unit) and space.bounded.all() and rows.dtype.kind == "f"
    if may_stretch and (np.abs(rows) <= 1).all():
        raise JdrlError(
            f"The output '{found[0]}' of {name} stays within [−1, 1], but the environment's action "
            "bounds are different. Name it tanh_action to have it rescaled to those bounds, as "
            f"Stable-Baselines3's SAC and TD3 need, or action to have it played as it is. {advice}"
        )
    return found[0]
