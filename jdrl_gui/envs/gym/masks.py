"""Finds out whether an environment enforces its action mask, or only offers it as advice."""

from typing import Literal

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.gym.env import GymnasiumEnv
from jdrl_gui.envs.vector_actions import Action, VectorActions

_STEPS, _TRIALS = 300, 10

MaskKind = Literal["none", "advice", "rule"]


def mask_kind(env: GymnasiumEnv, actions: int | VectorActions) -> MaskKind:
    """It is a rule if `step()` raises on an action that the mask leaves out."""
    if isinstance(actions, VectorActions) and not actions.whole:
        return "none"
    rng, kind, trials = np.random.default_rng(0), False, 0
    result = env.reset(0)
    for step in range(_STEPS):
        kind = kind or result.mask is not None
        if result.ended:
            result = env.reset(step)
        elif result.mask is None or result.mask.all():
            result = env.step(result.legal_action(rng.random(), actions), rng.random(1))
        else:
            try:
                result = env.step(_masked(result.mask, actions, rng), rng.random(1))
            except JdrlError:
                return "rule"
            if (trials := trials + 1) == _TRIALS:
                break
    return "advice" if kind else "none"


def _masked(mask: Array, actions: int | VectorActions, rng: np.random.Generator) -> Action:
    if isinstance(actions, int):
        return int(rng.choice(np.flatnonzero(~mask)))
    lacking = np.concatenate([each if each.all() else ~each for each in actions.by_choice(mask)])
    return np.asarray(actions.random(rng.random(1), lacking[None])[0])
