"""A policy that is Python code: a function, or an object with Stable-Baselines3's `predict`."""

from typing import Any

import numpy as np

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.imported.outputs import (
    Outputs,
    action_logits,
    blamed,
    repeatable,
)
from jdrl_gui.imported.sb3_models import is_model, model_outputs


def code_outputs(name: str, code: Any, task: Simulator) -> Outputs:
    if is_model(code):
        return model_outputs(name, code, task)
    if not (hasattr(code, "predict") or callable(code)):
        raise JdrlError(f"The policy {name} is not a function, and has no method predict.")
    read = action_logits(name, task)

    def answer(observation: Any) -> Any:
        predicts = hasattr(code, "predict")
        given = code.predict(observation, deterministic=True) if predicts else code(observation)
        with_memory = isinstance(given, tuple) and len(given) == 2 and not np.isscalar(given[1])
        return given[0] if with_memory else given

    scores = blamed(name, lambda seen: np.array([read(answer(each)) for each in seen]))
    return Outputs(repeatable(name, task, scores), samples=True)
