"""A Stable-Baselines3 model that is loaded in this process."""

from collections.abc import Callable
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.policies.outputs import Outputs, Reading, blamed, logits_of
from jdrl_gui.policies.sb3_agents import (
    actor_critic,
    batching,
    does_not_fit,
    is_recurrent,
    require_discrete,
    with_fair_values,
)
from jdrl_gui.policies.sb3_records import LastStep
from jdrl_gui.policies.sb3_spaces import WHOLE, Spaces


def is_model(code: object) -> bool:
    return hasattr(getattr(code, "policy", None), "obs_to_tensor")


def spaces_of(name: str, model: Any) -> Spaces:
    try:
        spaces = Spaces.of(model.observation_space, model.action_space)
    except ValueError as error:
        raise does_not_fit(name, error) from None
    require_discrete(name, spaces)
    return spaces


def require_fit(name: str, model: Any, env: Simulator) -> None:
    """Refuse a model that would not be played as it was trained."""
    spaces = spaces_of(name, model)
    if fault := spaces.fault(env):
        raise does_not_fit(name, fault)
    last, parts = _last_step(model, spaces), spaces.observations
    if model.get_vec_normalize_env() is None and (
        last.needs_statistics(parts)
        or last.vectors.looks_normalised(env, parts, model_outputs(name, model, env).scores)
    ):
        raise JdrlError(
            f"The policy {name} was trained under VecNormalize, going by its last observations, "
            f"and was loaded without it. Load it as {type(model).__name__}.load(path, "
            "env=VecNormalize.load(statistics, venv)), or give the path of its zip. If its "
            "observations were not normalised, use env=VecNormalize(venv, norm_obs=False)."
        )


def model_outputs(name: str, model: Any, env: Simulator) -> Outputs:
    """Whatever its network."""
    import torch

    policy, normaliser, spaces = model.policy, model.get_vec_normalize_env(), spaces_of(name, model)
    if hasattr(policy, "lstm_actor"):
        raise is_recurrent(name)
    if fault := spaces.action_fault(env):
        raise does_not_fit(name, fault)
    batch = batching(name, spaces, env)

    def reading(head: Callable[[Any], torch.Tensor]) -> Reading:
        def read(seen: list[Any]) -> Array:
            found: Arrays | Array = batch(seen)
            found = found[WHOLE] if WHOLE in spaces.observations else found
            policy.set_training_mode(False)
            with torch.no_grad():
                found = normaliser.normalize_obs(found) if normaliser else found
                return np.asarray(head(policy.obs_to_tensor(found)[0]).cpu().numpy())

        return blamed(name, read)

    def logits(seen: Any) -> torch.Tensor:
        found = policy.get_distribution(seen)
        parts = getattr(found, "distributions", None) or found.distribution
        return torch.cat([x.logits for x in (parts if isinstance(parts, list) else [parts])], 1)

    if hasattr(policy, "get_distribution"):
        values = reading(lambda x: policy.predict_values(x)[..., None])
        outputs = actor_critic(env, spaces, reading(logits), values)
    elif hasattr(policy, "quantile_net"):
        quantiles = reading(lambda x: policy.quantile_net(x).transpose(1, 2))
        outputs = Outputs(lambda seen: quantiles(seen).mean(-1), False, quantiles)
    elif hasattr(policy, "q_net"):
        values = reading(lambda x: policy.q_net(x)[..., None])
        outputs = Outputs(reading(policy.q_net), False, values)
    else:  # such as ARS, which only acts
        act = reading(lambda x: policy._predict(x, True))
        certain = logits_of(np.eye(len(env.actions)))
        outputs = Outputs(lambda seen: certain[act(seen).ravel()], False)
    masked = any(each.__name__ == "MaskableActorCriticPolicy" for each in type(policy).__mro__)
    gamma = float(model.gamma) if hasattr(model, "gamma") else None
    last = _last_step(model, spaces)
    scaled = (
        normaliser.norm_reward if normaliser else last.is_wrapped or last.vectors.looks_copied(env)
    )
    return with_fair_values(outputs._replace(gamma=gamma, masked=masked), env, scaled)


def _last_step(model: Any, spaces: Spaces) -> LastStep:
    off_policy = hasattr(model, "tau")
    return LastStep.of(model._last_obs, model._last_original_obs, off_policy, spaces.observations)
