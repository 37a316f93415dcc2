"""Rebuilds the networks of a Stable-Baselines3 agent from the shapes of its weights."""

import math
import re
from collections.abc import Callable
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.policies import layers
from jdrl_gui.policies.distributions import per_value
from jdrl_gui.policies.layers import Layer, Linear, Lstm, Sequential
from jdrl_gui.policies.outputs import Outputs
from jdrl_gui.policies.sb3_agents import (
    Head,
    Network,
    agent_outputs,
    does_not_fit,
    stateless,
)
from jdrl_gui.policies.sb3_folders import lacks_statistics
from jdrl_gui.policies.sb3_rewards import with_fair_values
from jdrl_gui.policies.sb3_spaces import WHOLE, Part
from jdrl_gui.policies.sb3_zips import SavedModel

_POLICIES = re.compile(
    r"(?:stable_baselines3|sb3_contrib)\."
    r"(dqn|qrdqn|ars|sac|tqc|td3|common|common\.maskable|common\.recurrent)\.policies"
)
_EXTRACTORS = r"stable_baselines3\.common\.\w+\.(FlattenExtractor|NatureCNN|CombinedExtractor)'"
_ACTIVATION = re.compile(r"<class 'torch\.nn\.modules\.(?:activation|linear)\.(\w+)'>")
STRIDES = {"0": 4, "2": 2, "4": 1}
_LOG_STD_RANGE, _EPSILON = (-20, 2), 1e-6  # the library's own


_OLD_TIME_LIMIT = (
    "It was trained by an old version of Stable-Baselines3 that treated the time limit as a "
    "terminal state, which biases its values towards 0 wherever episodes last that long."
)


class _CannotRebuild(Exception):
    pass


class _PolicyOptions(Options):
    """Those of `policy_kwargs` that the weights do not show, with the library's defaults."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=True)

    activation_fn: str = ""
    features_extractor_class: str = ""
    net_arch: Any = None
    sde_net_arch: Any = None
    normalize_images: bool = True
    n_quantiles: int | None = None
    squash_output: bool | None = None
    use_expln: bool = False
    clip_mean: float = 2.0
    shared_lstm: bool = False


def sb3_outputs(name: str, model: SavedModel, env: Simulator) -> Outputs:
    settings, spaces = model.settings, model.settings.spaces
    try:
        if fault := spaces.fault(env):
            raise does_not_fit(name, fault)
        network = rebuilt(model)
    except _CannotRebuild as error:
        raise JdrlError(
            f"The network in {name} cannot be rebuilt from its weights: {error}. Load it yourself "
            "in a module, as `model = PPO.load(…)`, and give module:model. Or export it as ONNX."
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise does_not_fit(name, error) from None
    outputs = agent_outputs(name, network, spaces, model.statistics.normalised, env)
    if model.last_step.looks_normalised(env, spaces.observations, outputs):
        raise lacks_statistics(Path(name))
    if settings.ends_at_time_limit and env.declares_limit:
        outputs = outputs._replace(critic_caveat=_OLD_TIME_LIMIT)
    scaled = settings.scaled or model.last_step.looks_copied(env)
    return with_fair_values(name, outputs, env, scaled, settings.reward_scale)


def rebuilt(model: SavedModel) -> Network:
    """It has been tried on a blank observation, which shows whatever does not fit."""
    spaces = model.settings.spaces
    if not model.statistics.have_shapes_of(spaces.observations):
        raise ValueError("its statistics do not have the shape of its observations")
    network = _Builder(model).network()
    blank = {key: np.zeros((1, *x.shape), x.dtype) for key, x in spaces.observations.items()}
    for head in filter(None, (network.actor, network.values)):
        head(blank, None)
    if network.critics:
        network.critics(blank, np.zeros((1, 1, spaces.actions.size), np.float32))
    return network


def architecture(model: SavedModel) -> tuple[str, str, bool]:
    """Its policy's family, the name of its activation, and whether it divides images by 255."""
    return _Builder(model).architecture


class _Builder:
    """The functions that it builds hold only their own layers, and not the builder."""

    def __init__(self, model: SavedModel) -> None:
        self._saved, self._weights = model.settings, model.weights
        self._actions = self._saved.spaces.actions
        try:
            self._options = options = _PolicyOptions.model_validate(self._saved.policy_kwargs)
        except ValueError:
            raise _CannotRebuild(
                "its policy_kwargs are not in the form that Stable-Baselines3 writes"
            ) from None
        module = str(self._saved.policy_class.get("__module__", ""))
        if not (known := _POLICIES.fullmatch(module)):
            crossq = "it is a CrossQ, and " if ".crossq." in module else ""
            raise _CannotRebuild(f"{crossq}its policy class is from {module}")
        extractor, self._family = options.features_extractor_class, known[1]
        if extractor and not re.search(_EXTRACTORS, extractor):
            raise _CannotRebuild(f"its features come from {extractor}")
        if self._saved.gamma is None and self._family != "ars":
            raise _CannotRebuild("it does not record its discount")
        activation = "Tanh" if self._family.startswith("common") else "ReLU"
        if "activation_fn" in options.model_fields_set:
            named = _ACTIVATION.fullmatch(options.activation_fn)
            if (activation := named[1] if named else "") not in layers.ACTIVATIONS:
                raise _CannotRebuild(f"its activation is {options.activation_fn}")
        self._activate = layers.ACTIVATIONS[activation]
        self.architecture = self._family, activation, options.normalize_images

    def network(self) -> Network:
        build = {
            "dqn": self._dqn,
            "qrdqn": self._dqn,
            "ars": self._ars,
            "td3": self._td3,
            "sac": self._sac,
            "tqc": self._sac,
        }.get(self._family, self._actor_critic)
        return build()._replace(gamma=self._saved.gamma, masked=self._family == "common.maskable")

    def _dqn(self) -> Network:
        body = "q_net" if self._family == "dqn" else "quantile_net"
        [actions], features = self._actions.counts, self._features(f"{body}.features_extractor")
        size = 1 if body == "q_net" else self._options.n_quantiles or 200
        net = self._mlp(f"{body}.{body}", size * actions)

        def quantiles(seen: Arrays) -> Array:
            return net(features(seen)).reshape(-1, size, actions).swapaxes(1, 2)

        means = stateless(lambda seen: quantiles(seen).mean(-1))
        return Network("scores", means, values=stateless(quantiles))

    def _ars(self) -> Network:
        continuous, features = self._actions.kind == "Box", self._features("features_extractor")
        width = self._actions.size if continuous else sum(self._actions.counts)
        # Older sb3-contrib did not number a linear policy's one layer.
        numbered = "action_net.weight" not in self._weights
        net = self._mlp("action_net", width) if numbered else self._linear("action_net", width)
        if not continuous:
            return Network("scores", stateless(lambda seen: net(features(seen))))
        if (squashed := self._options.squash_output) is None:
            squashed = "ARSLinearPolicy" not in str(self._saved.policy_class["__init__"])
        net = Sequential([net, np.tanh]) if squashed else net
        return Network("actions", stateless(lambda seen: net(features(seen))), squashed)

    def _td3(self) -> Network:
        features = self._features("actor.features_extractor")
        net = self._mlp("actor.mu", self._actions.size)
        actor = stateless(lambda seen: np.tanh(net(features(seen))))
        return Network("actions", actor, squashed=True, critics=self._critics(1))

    def _sac(self) -> Network:
        features, size = self._features("actor.features_extractor"), self._actions.size
        body, limit = self._hidden(self._numbered("actor.latent_pi")), self._options.clip_mean
        if "actor.log_std" not in self._weights:
            mean, log_std = (self._linear(f"actor.{x}", size) for x in ("mu", "log_std"))

            def gaussian(_: Array, latent: Array) -> Array:
                return np.concatenate([mean(latent), log_std(latent).clip(*_LOG_STD_RANGE)], 1)

            head: Callable[[Array, Array], Array] = gaussian
        elif limit > 0:
            clipped: list[Layer] = [
                self._linear("actor.mu.0", size),
                lambda x: x.clip(-limit, limit),
            ]
            head = self._gaussian("actor.", Sequential(clipped))
        else:
            head = self._gaussian("actor.", self._linear("actor.mu", size))
        return Network(
            "gaussian",
            stateless(lambda seen: head(found := features(seen), body(found))),
            squashed=True,
            critics=self._critics(1 if self._family == "sac" else self._options.n_quantiles or 25),
            entropy_coefficient=self._saved.entropy_coefficient,
        )

    def _critics(self, quantiles: int) -> Callable[[Arrays, Array], Array]:
        features = self._features("critic.features_extractor")
        names = takewhile(self._under, (f"critic.qf{each}" for each in count()))
        nets = [self._mlp(each, quantiles) for each in names]

        def critics(seen: Arrays, actions: Array) -> Array:
            states = features(seen)[:, None].repeat(actions.shape[1], 1)
            pairs = np.concatenate([states, actions], 2)
            return np.stack([each(pairs) for each in nets], 2)

        return critics

    def _actor_critic(self) -> Network:
        actions, maskable = self._actions, self._family == "common.maskable"
        squashed = bool(self._options.squash_output) and actions.kind == "Box"
        if actions.kind == "Box":
            if squashed and self._weights["log_std"].ndim == 1:
                raise _CannotRebuild("it has squash_output without gSDE")
            head = self._gaussian("", self._linear("action_net", actions.size))
        else:
            flags = actions.kind == "MultiBinary" and not maskable
            net = self._linear("action_net", actions.size if flags else sum(actions.counts))

            def head(_: Array, latent: Array) -> Array:
                return per_value(net(latent)) if flags else net(latent)

        value, recurrent = self._linear("value_net", 1), self._family == "common.recurrent"
        return Network(
            "gaussian" if actions.kind == "Box" else "logits",
            self._role("pi", recurrent, head),
            squashed,
            self._role("vf", recurrent, lambda _, latent: value(latent)[..., None]),
            recurrent=recurrent,
        )

    def _role(self, role: str, recurrent: bool, head: Callable[[Array, Array], Array]) -> Head:
        """Older Stable-Baselines3 has shared layers, and one extractor for both roles."""
        own = f"{role}_features_extractor"
        features = self._features(own if self._under(own) else "features_extractor")
        nets = ("shared_net", "policy_net" if role == "pi" else "value_net")
        body = self._hidden([x for net in nets for x in self._numbered(f"mlp_extractor.{net}")])
        if recurrent and role == "vf" and self._under("critic"):  # in place of the critic's LSTM
            recurrent, body = False, Sequential([self._linear("critic"), body])
        if not recurrent:
            return stateless(lambda seen: head(found := features(seen), body(found)))
        shared = role == "pi" or self._options.shared_lstm
        lstm = self._lstm("lstm_actor" if shared else "lstm_critic")

        def step(seen: Arrays, state: Array | None) -> tuple[Array, Array]:
            output, state = lstm(features(seen), state)
            return head(output, body(output)), state

        return step

    def _gaussian(self, prefix: str, mean: Layer) -> Callable[[Array, Array], Array]:
        """From the features and the last hidden layer. For gSDE, it is one step's marginal."""
        log_std, size = self._weights[f"{prefix}log_std"], self._actions.size
        if log_std.shape == (size,):
            return lambda _, x: np.concatenate([mean(x), log_std[None].repeat(len(x), 0)], 1)
        std = np.exp(log_std)
        if self._options.use_expln:
            std = np.where(log_std > 0, np.log1p(layers.relu(log_std) + _EPSILON) + 1, std)
        weights = np.broadcast_to(std**2, (len(std), size)).T
        variance = Linear(weights, np.full(size, _EPSILON, np.float32))
        # Before version 1.3, the noise could have layers of its own, even none.
        own = self._numbered(f"{prefix}sde_features_extractor")
        apart = bool(own) or (self._options.sde_net_arch == [] and self._saved.has_sde_net)
        noise = self._hidden(own, checked=False)

        def gaussian(features: Array, latent: Array) -> Array:
            source = noise(features) if apart else latent
            return np.concatenate([mean(latent), np.log(variance(source**2)) / 2], 1)

        return gaussian

    def _lstm(self, prefix: str) -> Lstm:
        if any("_reverse" in key or "weight_hr" in key for key in self._under(prefix)):
            raise _CannotRebuild("its LSTM is bidirectional or has a projection")
        depth = max(sum(".weight_ih_l" in key for key in self._under(prefix)), 1)

        def gates(suffix: str) -> Linear:
            weight = self._weights[f"{prefix}.weight_{suffix}"]
            unbiased = np.zeros(len(weight), np.float32)
            return Linear(weight, self._weights.get(f"{prefix}.bias_{suffix}", unbiased))

        return Lstm([(gates(f"ih_l{each}"), gates(f"hh_l{each}")) for each in range(depth)])

    def _features(self, prefix: str) -> Callable[[Arrays], Array]:
        parts = {
            key: self._extractor(prefix if key == WHOLE else f"{prefix}.extractors.{key}", part)
            for key, part in self._saved.spaces.observations.items()
        }
        if whole := parts.get(WHOLE):
            return lambda seen: whole(seen[WHOLE])
        return lambda seen: np.concatenate([each(seen[key]) for key, each in parts.items()], 1)

    def _extractor(self, prefix: str, part: Part) -> Layer:
        steps: list[Layer] = [_one_hot(part.counts)] if part.is_counted else []
        steps.append(lambda batch: batch.astype(np.float32, copy=False))
        if part.is_image and self._options.normalize_images:
            steps.append(lambda batch: batch / np.float32(255))
        if not self._under(f"{prefix}.cnn"):
            return Sequential([*steps, layers.flatten])
        for layer, stride in STRIDES.items():
            weight, bias = (self._weights[f"{prefix}.cnn.{layer}.{x}"] for x in ("weight", "bias"))
            steps += [layers.Convolution(weight, bias, stride), layers.relu]
        return Sequential([*steps, layers.flatten, self._linear(f"{prefix}.linear.0"), layers.relu])

    def _under(self, prefix: str) -> list[str]:
        return [key for key in self._weights if key.startswith(f"{prefix}.")]

    def _numbered(self, prefix: str) -> list[str]:
        numbers = {int(key[len(prefix) + 1 :].partition(".")[0]) for key in self._under(prefix)}
        if numbers != set(range(0, 2 * len(numbers), 2)):  # an activation follows each
            raise _CannotRebuild(f"the layers of {prefix} are numbered {sorted(numbers)}")
        return [f"{prefix}.{number}" for number in sorted(numbers)]

    def _mlp(self, prefix: str, width: int) -> Layer:
        *hidden, last = self._numbered(prefix)
        return Sequential([*self._hidden(hidden).layers, self._linear(last, width)])

    def _hidden(self, names: list[str], checked: bool = True) -> Sequential:
        linear, asked = list(map(self._linear, names)), self._options.net_arch
        widths = [each.width for each in linear]
        is_plain = isinstance(asked, list) and all(isinstance(x, int) for x in asked)
        if checked and is_plain and asked != widths:
            raise _CannotRebuild(f"its layers are {widths} wide, and its settings say {asked}")
        return Sequential([x for each in linear for x in (each, self._activate)])

    def _linear(self, layer: str, width: int | None = None) -> Linear:
        weight = self._weights[f"{layer}.weight"]
        unbiased = self._family == "ars" and f"{layer}.bias" not in self._weights
        bias = np.zeros(len(weight), np.float32) if unbiased else self._weights[f"{layer}.bias"]
        fits = weight.ndim == 2 and bias.shape == weight.shape[:1] == (width or len(weight),)
        if not (fits and math.prod(weight.shape)):
            raise _CannotRebuild(f"its layer {layer} has the wrong shape")
        return Linear(weight, bias)


def _one_hot(counts: list[int]) -> Layer:
    def encode(batch: Array) -> Array:
        columns = zip(counts, layers.flatten(batch).T, strict=True)
        return np.hstack([each[:, None] % size == np.arange(size) for size, each in columns])

    return encode
