"""What the named numbers from a function or an ONNX model say of an action vector."""

from collections.abc import Mapping

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.vector_actions import VectorActions
from jdrl_gui.policies.distributions import ActionDistribution, Choices, Gaussian, per_value

MEANS, SPREADS = ("pre_tanh_mean", "action_mean", "mean"), ("log_std", "std")
ACTIONS = ("action", "actions", "tanh_action")
NAMES = (*MEANS, *SPREADS, "logits", *ACTIONS)


class VectorReader:
    """docs/reference/policies.md defines each name. A distribution is preferred to an action."""

    def __init__(self, name: str, space: VectorActions, given: Mapping[str, object]) -> None:
        self._name, self._space = name, space
        mean, spread, action = (
            next((key for key in keys if key in given), "") for keys in (MEANS, SPREADS, ACTIONS)
        )
        self.distribution = ActionDistribution()
        if space.whole and "logits" in given:
            self.keys, self.distribution = ["logits"], Choices(space)
        elif not space.whole and mean and spread:
            self.keys, self.distribution = [mean, spread], Gaussian(space, mean == MEANS[0])
        elif action:
            self.keys = [action]
        else:
            others = "logits" if space.whole else "action_mean or pre_tanh_mean with log_std or std"
            raise JdrlError(
                f"The policy {name} gives {', '.join(map(str, given)):.200}. The names must be "
                f"action, or {others}."
            )
        if "tanh" in self.keys[0] and (space.whole or not space.bounded.all()):
            raise JdrlError(
                f"The policy {name} gives {self.keys[0]}, which needs continuous actions with "
                "finite bounds, and this environment does not have those."
            )

    @property
    def samples(self) -> bool:
        return self.keys[0] not in ACTIONS

    def __call__(self, given: Arrays) -> Array:
        """The parameters of its `distribution`, [P], from one answer."""
        first, space = self.keys[0], self._space
        if first == "logits":
            counts = (space.high - space.low + 1).astype(int).tolist()
            return choice_logits(self._name, given[first], counts)
        values = _numbers(self._name, first, given[first], space.size)
        if self.samples:
            return np.concatenate([values, self._log_std(given)])
        if first == "tanh_action":
            values = space.stretched(values)
        action = space.nearest(values)
        if space.whole and (action != values).any():
            raise JdrlError(
                f"The policy {self._name} gave {values.tolist()!s:.200}, which is not one of the "
                "environment's actions. To have an action sampled, return logits under the name "
                "logits."
            )
        return action

    def require_clear(self, parameters: Array) -> None:
        """From [states, P]. A SAC's network gives a mean and a log_std too, before its tanh."""
        if self.keys[0] == "mean" and np.ptp(parameters[:, self._space.size :], axis=0).any():
            raise JdrlError(
                f"The policy {self._name} gives a mean, and a standard deviation that depends on "
                "the state, as in SAC. If tanh is applied to its samples, name the mean "
                "pre_tanh_mean. If the samples are the actions themselves, name it action_mean."
            )

    def _log_std(self, given: Arrays) -> Array:
        key, size = self.keys[1], self._space.size
        values = _numbers(self._name, key, given[key], 1 if np.size(given[key]) == 1 else size)
        if key == "std":
            if (values < 0).any():
                raise JdrlError(f"The policy {self._name} gives a std below 0.")
            values = np.log(np.maximum(values, np.finfo(float).tiny))
        return np.broadcast_to(values, size)


def choice_logits(name: str, given: Array, counts: list[int]) -> Array:
    """One for each value of each choice in turn. If all are flags, each may have just one."""
    if np.size(given) == len(counts) and set(counts) == {2}:
        return np.asarray(per_value(_numbers(name, "logits", given, len(counts))[None])[0])
    return _numbers(name, "logits", given, sum(counts), allowed=-np.inf)


def _numbers(name: str, key: str, given: Array, count: int, allowed: float = 0.0) -> Array:
    values = np.ravel(given)
    if values.dtype.kind not in "fiub" or len(values) != count:
        wanted = "one number" if count == 1 else f"{count} numbers"
        raise JdrlError(
            f"The policy {name} gave {values.tolist()!s:.200} as its {key}, which must be {wanted} "
            "in this environment."
        )
    if not (np.isfinite(values) | (values == allowed)).all():
        raise JdrlError(f"The policy {name} gives numbers that are not finite.")
    return values.astype(float)
