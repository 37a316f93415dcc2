"""Rebuilds the network of a DQN, QR-DQN, PPO, A2C or ARS from the shapes of its weights."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.policies.outputs import Outputs, Reading
from jdrl_gui.policies.sb3_agents import (
    actor_critic,
    batching,
    does_not_fit,
    is_recurrent,
    require_discrete,
    with_fair_values,
)
from jdrl_gui.policies.sb3_folders import lacks_statistics
from jdrl_gui.policies.sb3_spaces import WHOLE, Part
from jdrl_gui.policies.sb3_zips import SavedModel

_ACTIVATIONS = {
    f"<class '{each.__module__}.{each.__name__}'>": each
    for each in (
        *(nn.ReLU, nn.Tanh, nn.ELU, nn.LeakyReLU, nn.GELU, nn.SiLU, nn.SELU, nn.Mish),
        *(nn.Sigmoid, nn.Softplus, nn.Identity),
    )
}
_POLICIES = r"(stable_baselines3|sb3_contrib)\.(dqn|qrdqn|ars|common|common\.maskable)\.policies"
_EXTRACTORS = r"stable_baselines3\.common\.torch_layers\.(FlattenExtractor|NatureCNN|CombinedExt)"
_QUANTILES = 200  # unless its settings say otherwise
_STRIDES = {"0": 4, "2": 2, "4": 1}


class _CannotRebuild(Exception):
    pass


def sb3_outputs(name: str, model: SavedModel, env: Simulator) -> Outputs:
    if any("lstm" in key for key in model.weights):
        raise is_recurrent(name)
    spaces = model.settings.spaces
    require_discrete(name, spaces)
    try:
        if fault := spaces.fault(env):
            raise does_not_fit(name, fault)
        outputs = _Network(name, model, env).outputs()
        if model.last_step.looks_normalised(env, spaces.observations, outputs.scores):
            raise lacks_statistics(Path(name))
        scaled = model.settings.scaled or model.last_step.looks_copied(env)
    except _CannotRebuild as error:
        raise JdrlError(
            f"The network in {name} cannot be rebuilt from its weights: {error}. Load it yourself "
            "in a module, as `model = PPO.load(…)`, and give module:model. Or export it as ONNX."
        ) from None
    except (ValueError, RuntimeError, LookupError, TypeError, AttributeError) as error:
        raise does_not_fit(name, error) from None
    return with_fair_values(outputs, env, scaled)


class _Network:
    def __init__(self, name: str, model: SavedModel, env: Simulator) -> None:
        self._saved, self._env, self._statistics = model.settings, env, model.statistics
        self._spaces = self._saved.spaces
        self._batch = batching(name, self._spaces, env)
        self._weights = {key: torch.tensor(each) for key, each in model.weights.items()}
        self._options = self._saved.policy_kwargs
        self._module = self._saved.policy_class.get("__module__", "")
        extractor = str(self._options.get("features_extractor_class", ""))
        if not re.fullmatch(_POLICIES, self._module):
            raise _CannotRebuild(f"its policy class is from {self._module}")
        if extractor and not re.search(_EXTRACTORS, extractor):
            raise _CannotRebuild(f"its features come from {extractor}")
        self._only_acts = ".ars." in self._module
        if self._saved.gamma is None and not self._only_acts:
            raise _CannotRebuild("it does not record its discount")
        self._body = next((x for x in ("q_net", "quantile_net") if self._under(f"{x}.")), "")
        activation = self._options.get("activation_fn")
        if "activation_fn" in self._options and activation not in _ACTIVATIONS:
            raise _CannotRebuild(f"its activation is {activation}")
        usual = nn.ReLU if self._body or self._only_acts else nn.Tanh
        self._activate = _ACTIVATIONS.get(activation or "", usual)()
        if not self._statistics.have_shapes_of(self._spaces.observations):
            raise ValueError("its statistics do not have the shape of its observations")

    def outputs(self) -> Outputs:
        if self._only_acts:
            outputs = Outputs(self._reading(self._preferences), False)
        elif self._body:
            values = self._reading(self._quantiles)
            outputs = Outputs(lambda seen: values(seen).mean(-1), False, values)
        else:
            logits, values = self._reading(self._logits), self._reading(self._quantiles)
            outputs = actor_critic(self._env, self._spaces, logits, values)
        return outputs._replace(gamma=self._saved.gamma, masked=".maskable." in self._module)

    def _reading(self, head: Callable[[Arrays], Tensor]) -> Reading:
        parts = self._spaces.observations  # a blank observation shows now whatever does not fit
        head({key: np.zeros((1, *part.shape), part.dtype) for key, part in parts.items()})
        return lambda seen: head(self._statistics.normalised(self._batch(seen))).numpy()

    def _quantiles(self, seen: Arrays) -> Tensor:
        if not self._body:
            return self._linear("value_net", self._latent(seen, "vf", "value_net"), 1)[..., None]
        features = self._features(f"{self._body}.features_extractor", seen)
        *hidden, last = self._layers(f"{self._body}.{self._body}.")
        count = len(self._env.actions)
        quantiles = 1 if self._body == "q_net" else self._options.get("n_quantiles", _QUANTILES)
        output = self._linear(last, self._through(hidden, features), quantiles * count)
        return output.view(len(output), -1, count).transpose(1, 2)

    def _logits(self, seen: Arrays) -> Tensor:
        width = sum(self._spaces.actions.counts)
        return self._linear("action_net", self._latent(seen, "pi", "policy_net"), width)

    def _preferences(self, seen: Arrays) -> Tensor:
        """ARS takes the highest. Older sb3-contrib did not number a linear policy's one layer."""
        unnumbered = "action_net.weight" in self._weights
        *hidden, last = ["action_net"] if unnumbered else self._layers("action_net.")
        features = self._features("features_extractor", seen)
        return self._linear(last, self._through(hidden, features), len(self._env.actions))

    def _latent(self, seen: Arrays, role: str, net: str) -> Tensor:
        """Older Stable-Baselines3 has shared layers, and one extractor for both roles."""
        own = f"{role}_features_extractor"
        features = self._features(own if self._under(own) else "features_extractor", seen)
        layers = (self._layers(f"mlp_extractor.{each}.") for each in ("shared_net", net))
        return self._through([layer for each in layers for layer in each], features)

    def _features(self, prefix: str, seen: Arrays) -> Tensor:
        features = []
        for key, part in self._spaces.observations.items():
            own = prefix if key == WHOLE else f"{prefix}.extractors.{key}"
            features.append(self._extracted(own, part, seen[key]))
        return torch.cat(features, 1)

    def _extracted(self, prefix: str, part: Part, batch: Array) -> Tensor:
        if part.is_counted:
            columns = zip(part.counts, batch.reshape(len(batch), -1).T, strict=True)
            batch = np.hstack(
                [each[:, None] % count == np.arange(count) for count, each in columns]
            )
        elif part.is_image and self._options.get("normalize_images", True):
            batch = batch / np.float32(255)
        hidden = torch.tensor(batch, dtype=torch.float32)
        if not self._under(f"{prefix}.cnn."):
            return hidden.reshape(len(hidden), -1)
        for layer, stride in _STRIDES.items():
            weight, bias = (self._weights[f"{prefix}.cnn.{layer}.{x}"] for x in ("weight", "bias"))
            hidden = functional.conv2d(hidden, weight, bias, stride).relu()
        return self._linear(f"{prefix}.linear.0", hidden.flatten(1)).relu()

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
        weight = self._weights[f"{layer}.weight"]
        unbiased = self._only_acts and f"{layer}.bias" not in self._weights
        bias = torch.zeros(len(weight)) if unbiased else self._weights[f"{layer}.bias"]
        if weight.ndim != 2 or not bias.shape == weight.shape[:1] == (width or len(weight),):
            raise _CannotRebuild(f"its layer {layer} has the wrong shape")
        return functional.linear(hidden, weight, bias)
