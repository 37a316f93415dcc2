"""A Stable-Baselines3 model that is loaded in this process."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.imported.outputs import Outputs, Reading, blamed, flattened_logits


def model_outputs(name: str, model: Any, task: Simulator) -> Outputs:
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

        return blamed(name, read)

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
