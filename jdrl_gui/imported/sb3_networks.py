"""Rebuilds the network of a DQN, QR-DQN, PPO or A2C from the names and shapes of its weights."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn
from torch.nn import functional

from jdrl_gui.base.arrays import Array, group
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.imported.outputs import Outputs, Reading, flattened_logits
from jdrl_gui.imported.sb3_zips import SavedModel

_ACTIVATIONS = {
    f"<class '{each.__module__}.{each.__name__}'>": each
    for each in (
        *(nn.ReLU, nn.Tanh, nn.ELU, nn.LeakyReLU, nn.GELU, nn.SiLU, nn.SELU, nn.Mish),
        *(nn.Sigmoid, nn.Softplus, nn.Identity),
    )
}
_POLICIES = r"(stable_baselines3|sb3_contrib)\.(dqn|qrdqn|common|common\.maskable)\.policies"
_EXTRACTORS = r"stable_baselines3\.common\.torch_layers\.(FlattenExtractor|NatureCNN|CombinedExt)"
_QUANTILES = 200  # unless its settings say otherwise
_STRIDES = {"0": 4, "2": 2, "4": 1}


class _CannotRebuild(Exception):
    pass


def sb3_outputs(name: str, model: SavedModel, task: Simulator) -> Outputs:
    try:
        return _Network(model, task).outputs()
    except _CannotRebuild as error:
        raise JdrlError(
            f"The network in {name} cannot be rebuilt from its weights: {error}. Load it yourself "
            "in a module, as `model = PPO.load(…)`, and give module:model. Or export it as ONNX."
        ) from None
    except (ValueError, RuntimeError, LookupError, TypeError, AttributeError) as error:
        raise JdrlError(
            f"The policy {name} does not fit this task: {error}. If it was trained with wrappers, "
            "such as a frame stack, give a function that makes the wrapped task."
        ) from None


class _Network:
    def __init__(self, model: SavedModel, task: Simulator) -> None:
        self._saved, self._task, self._space = model.settings, task, task.observation_space
        self._statistics = group(model.arrays, "normalize")
        self._weights = {k: torch.tensor(v) for k, v in model.arrays.items() if "/" not in k}
        self._options = self._saved.policy_kwargs
        module = self._saved.policy_class.get("__module__", "")
        extractor = str(self._options.get("features_extractor_class", ""))
        if any("lstm" in key for key in self._weights):
            raise _CannotRebuild("it has a memory, and jdrl needs a policy that has none")
        if not re.fullmatch(_POLICIES, module):
            raise _CannotRebuild(f"its policy is from {module}, and no DQN's, PPO's or A2C's")
        if extractor and not re.search(_EXTRACTORS, extractor):
            raise _CannotRebuild(f"its features come from {extractor}")
        self._body = next((x for x in ("q_net", "quantile_net") if self._under(f"{x}.")), "")
        activation = self._options.get("activation_fn")
        if "activation_fn" in self._options and activation not in _ACTIVATIONS:
            raise _CannotRebuild(f"its activation is {activation}")
        self._activate = _ACTIVATIONS.get(activation or "", nn.ReLU if self._body else nn.Tanh)()
        self._counts = np.ptp(task.action_values, axis=0) + 1
        self._require_spaces()

    def outputs(self) -> Outputs:
        task, values = self._task, self._reading(self._quantiles)
        logits = self._reading(self._logits)

        def scores(seen: list[Any]) -> Array:
            return values(seen).mean(-1) if self._body else flattened_logits(task, logits(seen))

        for reading in (scores, values):  # whatever does not fit shows now
            reading([_blank(self._space)])
        own = None if self._saved.scaled else values  # scaled rewards give values in other units
        return Outputs(scores, not self._body, own, bool(self._body), self._saved.gamma)

    def _require_spaces(self) -> None:
        counts, theirs = self._counts, self._saved.action_space
        numbers = list(map(int, re.findall(r"\d+", str(theirs.get("nvec", theirs.get("n", ""))))))
        if numbers not in (counts.tolist(), [counts.prod()] if self._body else None):
            raise ValueError(
                f"its actions number {numbers or 'no whole'}, and the task's {counts.tolist()}"
            )
        seen = self._saved.observation_space
        shape, own = seen.get("_shape", seen.get("shape")), self._space.shape
        if shape is not None and (own is None or sorted(shape) != sorted(own)):
            raise ValueError(
                f"its observations have the shape {tuple(shape)}, and the task's {own}"
            )

    def _reading(self, head: Callable[[list[Any]], Tensor]) -> Reading:
        return lambda seen: head(seen).numpy()

    def _quantiles(self, seen: list[Any]) -> Tensor:
        if not self._body:
            return self._linear("value_net", self._latent(seen, "vf", "value_net"), 1)[..., None]
        features = self._features(f"{self._body}.features_extractor", seen)
        *hidden, last = self._layers(f"{self._body}.{self._body}.")
        count = len(self._task.actions)
        quantiles = 1 if self._body == "q_net" else self._options.get("n_quantiles", _QUANTILES)
        output = self._linear(last, self._through(hidden, features), quantiles * count)
        return output.view(len(seen), -1, count).transpose(1, 2)

    def _logits(self, seen: list[Any]) -> Tensor:
        return self._linear(
            "action_net", self._latent(seen, "pi", "policy_net"), self._counts.sum()
        )

    def _latent(self, seen: list[Any], role: str, net: str) -> Tensor:
        """Older releases have shared layers, and one extractor for both roles."""
        own = f"{role}_features_extractor"
        features = self._features(own if self._under(own) else "features_extractor", seen)
        layers = (self._layers(f"mlp_extractor.{each}.") for each in ("shared_net", net))
        return self._through([layer for each in layers for layer in each], features)

    def _features(self, prefix: str, seen: list[Any]) -> Tensor:
        if not isinstance(self._space, spaces.Dict):
            return self._extracted(prefix, self._space, np.array(seen))
        parts = (
            self._extracted(f"{prefix}.extractors.{key}", space, np.array([x[key] for x in seen]))
            for key, space in self._space.spaces.items()
        )
        return torch.cat(list(parts), 1)

    def _extracted(self, prefix: str, space: spaces.Space[Any], batch: Array) -> Tensor:
        if self._statistics:  # after which nothing counts as an image
            batch = self._normalised(batch)
        elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
            columns = batch.reshape(len(batch), -1).T
            batch = np.hstack([np.eye(n)[each] for n, each in zip(counts, columns, strict=True)])
        elif isinstance(space, spaces.Box) and _is_image(space):
            batch = np.moveaxis(batch, 3, 1) if np.argmin(space.shape) else batch
            batch = (
                batch / np.float32(255) if self._options.get("normalize_images", True) else batch
            )
        elif not isinstance(space, spaces.Box | spaces.MultiBinary):
            raise ValueError(f"Stable-Baselines3 takes no {type(space).__name__} as an observation")
        hidden = torch.tensor(batch, dtype=torch.float32)
        if not self._under(f"{prefix}.cnn."):
            return hidden.flatten(1)
        for layer, stride in _STRIDES.items():
            weight, bias = (self._weights[f"{prefix}.cnn.{layer}.{x}"] for x in ("weight", "bias"))
            hidden = functional.conv2d(hidden, weight, bias, stride).relu()
        return self._linear(f"{prefix}.linear.0", hidden.flatten(1)).relu()

    def _normalised(self, batch: Array) -> Array:
        mean, variance = self._statistics["mean"], self._statistics["var"]
        if not mean.shape == variance.shape == self._space.shape:
            raise ValueError(
                f"its statistics have the shapes {mean.shape} and {variance.shape}, and the "
                f"observations {self._space.shape}"
            )
        limit = self._statistics.get("clip", np.array(10.0))
        return np.asarray(((batch - mean) / np.sqrt(variance + 1e-8)).clip(-limit, limit))

    def _under(self, prefix: str) -> list[str]:
        return [key for key in self._weights if key.startswith(prefix)]

    def _layers(self, prefix: str) -> list[str]:
        numbers = {int(key.removeprefix(prefix).partition(".")[0]) for key in self._under(prefix)}
        if numbers != set(range(0, 2 * len(numbers), 2)):  # an activation follows each
            raise _CannotRebuild(f"the layers of {prefix[:-1]} are numbered {sorted(numbers)}")
        return [f"{prefix}{number}" for number in sorted(numbers)]

    def _through(self, layers: list[str], hidden: Tensor) -> Tensor:
        widths = [len(self._weights[f"{layer}.weight"]) for layer in layers]
        asked = self._options.get("net_arch")
        if isinstance(asked, list) and all(isinstance(x, int) for x in asked) and asked != widths:
            raise _CannotRebuild(f"its layers are {widths} wide, and its settings say {asked}")
        for layer in layers:
            hidden = self._activate(self._linear(layer, hidden))
        return hidden

    def _linear(self, layer: str, hidden: Tensor, width: int | None = None) -> Tensor:
        weight, bias = (self._weights[f"{layer}.{x}"] for x in ("weight", "bias"))
        if weight.ndim != 2 or not bias.shape == weight.shape[:1] == (width or len(weight),):
            raise _CannotRebuild(f"its layer {layer} has the wrong shape")
        return functional.linear(hidden, weight, bias)


def _blank(space: spaces.Space[Any]) -> Any:
    if isinstance(space, spaces.Dict):
        return {key: _blank(part) for key, part in space.spaces.items()}
    return np.zeros(space.shape or (), space.dtype)


def _is_image(space: spaces.Box) -> bool:
    """By that library's rule, which then also takes the shortest axis for the colours."""
    whole = space.dtype == np.uint8 and not space.low.any() and (space.high == 255).all()
    return len(space.shape) == 3 and bool(whole)
