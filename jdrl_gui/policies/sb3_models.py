"""A Stable-Baselines3 model that is loaded in this process."""

import math
import threading
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.policies.distributions import per_value
from jdrl_gui.policies.outputs import Outputs, blamed
from jdrl_gui.policies.sb3_agents import Head, Network, agent_outputs, does_not_fit
from jdrl_gui.policies.sb3_records import LastStep
from jdrl_gui.policies.sb3_rewards import with_fair_values
from jdrl_gui.policies.sb3_spaces import WHOLE, Spaces, by_key
from jdrl_gui.policies.sb3_statistics import RewardScale

_ONE_AT_A_TIME = threading.RLock()  # the library keeps its latest distribution in the policy


def is_model(code: object) -> bool:
    return hasattr(getattr(code, "policy", None), "obs_to_tensor")


def spaces_of(name: str, model: Any) -> Spaces:
    try:
        return Spaces.of(model.observation_space, model.action_space)
    except ValueError as error:
        raise does_not_fit(name, error) from None


def require_fit(name: str, model: Any, env: Simulator) -> None:
    """Refuse a model that would not be played as it was trained."""
    spaces = spaces_of(name, model)
    if fault := spaces.fault(env):
        raise does_not_fit(name, fault)
    last, parts = _last_step(model, spaces), spaces.observations
    if model.get_vec_normalize_env() is None and (
        last.needs_statistics(parts)
        or last.vectors.looks_normalised(env, parts, _as_trained(name, model, env))
    ):
        raise JdrlError(
            f"The policy {name} was trained under VecNormalize, judging by the observations saved "
            f"in it, and was loaded without it. Load it as {type(model).__name__}.load(path, "
            "env=VecNormalize.load(statistics, venv)), or give the path of its zip. If its "
            "observations were not normalised, use env=VecNormalize(venv, norm_obs=False)."
        )


def model_outputs(name: str, model: Any, env: Simulator) -> Outputs:
    """Whatever its network."""
    outputs, normaliser = _as_trained(name, model, env), model.get_vec_normalize_env()
    if normaliser:
        scale = RewardScale.of(normaliser.ret_rms.var, normaliser.epsilon, normaliser.clip_reward)
        return with_fair_values(name, outputs, env, normaliser.norm_reward, scale)
    last = _last_step(model, spaces_of(name, model))
    scaled = last.is_wrapped or last.vectors.looks_copied(env)
    return with_fair_values(name, outputs, env, scaled, None)


def _as_trained(name: str, model: Any, env: Simulator) -> Outputs:
    normaliser, spaces = model.get_vec_normalize_env(), spaces_of(name, model)
    if fault := spaces.action_fault(env):
        raise does_not_fit(name, fault)

    def normalised(batch: Arrays) -> Arrays:
        return by_key(normaliser.normalize_obs(batch.get(WHOLE, batch))) if normaliser else batch

    network = (
        _Live(name, model.policy, spaces)
        .network()
        ._replace(
            entropy_coefficient=_entropy_coefficient(model),
            gamma=float(model.gamma) if hasattr(model, "gamma") else None,
            masked=any(
                x.__name__ == "MaskableActorCriticPolicy" for x in type(model.policy).__mro__
            ),
        )
    )
    return agent_outputs(name, network, spaces, normalised, env)


class _Live:
    """Asks the library's own policy. Its other methods take and give torch's tensors."""

    def __init__(self, name: str, policy: Any, spaces: Spaces) -> None:
        self._name, self._policy, self._actions = name, policy, spaces.actions
        self._continuous = spaces.actions.kind == "Box"

    def network(self) -> Network:
        policy, squashed = self._policy, bool(self._policy.squash_output)
        if hasattr(policy, "get_distribution"):
            actor, values = self._head(self._distribution), self._head(self._value)
            recurrent = hasattr(policy, "lstm_actor")
            gives: Any = "gaussian" if self._continuous else "logits"
            return Network(gives, actor, squashed, values, recurrent=recurrent)
        if hasattr(policy, "quantile_net") or hasattr(policy, "q_net"):
            return Network("scores", self._head(self._means), values=self._head(self._quantiles))
        critics = self._critics if hasattr(policy, "critic") else None
        if hasattr(getattr(policy, "actor", None), "get_action_dist_params"):
            return Network("gaussian", self._head(self._soft_actor), squashed, critics=critics)
        gives = "actions" if self._continuous else "scores"
        return Network(gives, self._head(self._action), squashed, critics=critics)

    def _head(self, method: Callable[[Any, Any], tuple[Any, Any]]) -> Head:
        """Continuous actions are found row by row, as torch's rounding depends on the batch."""

        def head(seen: Arrays, state: Array | None) -> tuple[Array, Array | None]:
            count = len(next(iter(seen.values())))
            if count == 1 or not self._continuous:
                return self._asked(method, seen, state)
            rows = (slice(each, each + 1) for each in range(count))
            outputs, states = zip(
                *(head({k: x[row] for k, x in seen.items()}, _of_rows(state, row)) for row in rows),
                strict=True,
            )
            return np.concatenate(outputs), None if states[0] is None else np.concatenate(states, 2)

        return head

    def _critics(self, seen: Arrays, actions: Array) -> Array:
        repeated = {key: each.repeat(actions.shape[1], 0) for key, each in seen.items()}
        found, _ = self._asked(self._action_values, repeated, actions.reshape(-1, actions.shape[2]))
        return found.reshape(*actions.shape[:2], *found.shape[1:])

    def _asked(
        self, method: Callable[[Any, Any], tuple[Any, Any]], seen: Arrays, other: Array | None
    ) -> tuple[Array, Array | None]:
        import torch

        policy = self._policy
        with _ONE_AT_A_TIME, torch.no_grad(), blamed(self._name):
            policy.set_training_mode(False)
            given = None if other is None else torch.tensor(other, device=policy.device)
            output, state = method(policy.obs_to_tensor(seen.get(WHOLE, seen))[0], given)
            after = None if state is None else torch.stack(tuple(state)).cpu().numpy()
            return output.cpu().numpy(), after

    def _distribution(self, seen: Any, state: Any) -> tuple[Any, Any]:
        if not hasattr(self._policy, "lstm_actor"):
            return _parameters(self._policy.get_distribution(seen)), None
        found, state = self._policy.get_distribution(seen, *self._lstm_inputs(seen, state))
        return _parameters(found), state

    def _value(self, seen: Any, state: Any) -> tuple[Any, Any]:
        if not hasattr(self._policy, "lstm_actor"):
            return self._policy.predict_values(seen)[..., None], None
        pair, starts = self._lstm_inputs(seen, state)  # whichever LSTM feeds V is given this pair
        _, values, _, after = self._policy(seen, SimpleNamespace(pi=pair, vf=pair), starts, True)
        return values[..., None], after.vf

    def _lstm_inputs(self, seen: Any, state: Any) -> tuple[Any, Any]:
        import torch

        count = len(next(iter(seen.values())) if isinstance(seen, dict) else seen)
        (layers, _, width), device = self._policy.lstm_hidden_state_shape, self._policy.device
        state = torch.zeros(2, layers, count, width, device=device) if state is None else state
        return tuple(state), torch.zeros(count, device=device)

    def _quantiles(self, seen: Any, _: Any) -> tuple[Any, None]:
        if hasattr(self._policy, "quantile_net"):
            return self._policy.quantile_net(seen).transpose(1, 2), None
        return self._policy.q_net(seen)[..., None], None

    def _means(self, seen: Any, _: Any) -> tuple[Any, None]:
        return self._quantiles(seen, None)[0].mean(-1), None

    def _soft_actor(self, seen: Any, _: Any) -> tuple[Any, None]:
        mean, log_std, others = self._policy.actor.get_action_dist_params(seen)
        found = self._policy.actor.action_dist.proba_distribution(mean, log_std, **others)
        return _parameters(found), None

    def _action(self, seen: Any, _: Any) -> tuple[Any, None]:
        from torch.nn.functional import one_hot

        action = self._policy._predict(seen, True)
        if self._continuous:
            return action.flatten(1), None
        return one_hot(action.flatten(), self._actions.counts[0]).float().log(), None

    def _action_values(self, seen: Any, actions: Any) -> tuple[Any, None]:
        import torch

        found = self._policy.critic(seen, actions)
        return (torch.stack(found, 1) if isinstance(found, tuple) else found), None


def _of_rows(state: Array | None, rows: slice) -> Array | None:
    return None if state is None else state[:, :, rows]


def _parameters(found: Any) -> Any:
    """Of one of the library's distributions, as `Network` lays them out."""
    import torch

    parts = getattr(found, "distributions", None) or found.distribution
    if isinstance(parts, torch.distributions.Normal):
        return torch.cat([parts.loc, parts.scale.log()], 1)
    if isinstance(parts, torch.distributions.Bernoulli):
        return torch.tensor(per_value(parts.logits.cpu().numpy()))
    return torch.cat([x.logits for x in (parts if isinstance(parts, list) else [parts])], 1)


def _entropy_coefficient(model: Any) -> float:
    """PPO's and A2C's `ent_coef` is no part of the return that their critics predict."""
    if (learned := getattr(model, "log_ent_coef", None)) is not None:
        return math.exp(learned.item())
    return float(getattr(model, "ent_coef_tensor", 0.0))


def _last_step(model: Any, spaces: Spaces) -> LastStep:
    off_policy = hasattr(model, "tau")
    return LastStep.of(model._last_obs, model._last_original_obs, off_policy, spaces.observations)
