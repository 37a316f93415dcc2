"""Whether an environment's action mask is a rule, or only advice."""

from typing import Literal

import numpy as np

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.gym.env import GymnasiumEnv

_STEPS, _TRIALS = 300, 10

MaskKind = Literal["none", "advice", "rule"]


def mask_kind(env: GymnasiumEnv, action_count: int) -> MaskKind:
    """It is a rule if `step()` raises on an action that the mask leaves out."""
    rng, kind, trials = np.random.default_rng(0), False, 0
    result = env.reset(0)
    for step in range(_STEPS):
        kind = kind or result.mask is not None
        if result.ended:
            result = env.reset(step)
        elif result.mask is None or result.mask.all():
            result = env.step(result.legal_action(rng.random(), action_count), rng.random(1))
        else:
            try:
                result = env.step(int(rng.choice(np.flatnonzero(~result.mask))), rng.random(1))
            except JdrlError:
                return "rule"
            if (trials := trials + 1) == _TRIALS:
                break
    return "advice" if kind else "none"
