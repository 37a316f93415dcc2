"""A policy that is Python code: a function, or an object with Stable-Baselines3's `predict`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import FAULTS, JdrlError, blame
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.imported.outputs import (
    Outputs,
    Reading,
    action_logits,
    flattened_logits,
    repeatable,
)


def code_outputs(name: str, code: Any, task: Simulator) -> Outputs:
    if hasattr(getattr(code, "policy", None), "obs_to_tensor"):
        return _of_model(name, code, task)
    if not (hasattr(code, "predict") or callable(code)):
        raise JdrlError(f"The policy {name} is not a function, and has no method predict.")
    read = action_logits(name, task)

    def answer(observation: Any) -> Any:
        predicts = hasattr(code, "predict")
        given = code.predict(observation, deterministic=True) if predicts else code(observation)
        with_memory = isinstance(given, tuple) and len(given) == 2 and not np.isscalar(given[1])
        return given[0] if with_memory else given

    scores = _blamed(name, lambda seen: np.array([read(answer(each)) for each in seen]))
    return Outputs(repeatable(name, task, scores), samples=True)


def _blamed(name: str, reading: Reading) -> Reading:
    def read(observations: list[Any]) -> Array:
        try:
            return reading(observations)
        except JdrlError:
            raise
        except FAULTS as error:
            raise JdrlError(f"The policy {name} failed. {blame(error)}") from error

    return read


def _of_model(name: str, model: Any, task: Simulator) -> Outputs:
    """A live model of Stable-Baselines3's, whatever its network."""
    import torch

    policy, normaliser = model.policy, model.get_vec_normalize_env()
    if hasattr(policy, "lstm_actor"):
        raise JdrlError(f"The policy {name} has a memory, and jdrl needs one that has none.")

    def reading(head: Callable[[Any], torch.Tensor]) -> Reading:
        def read(seen: list[Any]) -> Array:
            keys = seen[0] if isinstance(seen[0], dict) else None
            batch = {k: np.array([x[k] for x in seen]) for k in keys} if keys else np.array(seen)
            policy.set_training_mode(False)
            with torch.no_grad():
                batch = normaliser.normalize_obs(batch) if normaliser else batch
                return np.asarray(head(policy.obs_to_tensor(batch)[0]).cpu().numpy())

        return _blamed(name, read)

    def logits(seen: Any) -> torch.Tensor:
        found = policy.get_distribution(seen)
        parts = getattr(found, "distributions", None) or found.distribution
        return torch.cat([x.logits for x in (parts if isinstance(parts, list) else [parts])], 1)

    if samples := hasattr(policy, "get_distribution"):
        quantiles, raw = reading(lambda x: policy.predict_values(x)[..., None]), reading(logits)
    elif hasattr(policy, "quantile_net"):
        quantiles = raw = reading(lambda x: policy.quantile_net(x).transpose(1, 2))
    else:
        quantiles = raw = reading(lambda x: policy.q_net(x)[..., None])
    if model.action_space.shape == () and model.action_space.n != len(task.actions):
        raise JdrlError(f"The policy {name} was made for a task with other actions.")
    scaled = normaliser and normaliser.norm_reward
    return Outputs(
        lambda seen: flattened_logits(task, raw(seen)) if samples else raw(seen).mean(-1),
        samples,
        None if scaled else quantiles,
        not samples,
        float(model.gamma),
    )
