"""A policy as an ONNX model, run by onnxruntime."""

import json
import math
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.gym.observations import adapt
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.policies.onnx_outputs import chosen_output
from jdrl_gui.policies.onnx_vectors import vector_outputs
from jdrl_gui.policies.outputs import Outputs, Reading, repeatable

_TYPES = {"float": "float32", "double": "float64", "float16": "float16", "bool": "bool"} | {
    each: each for bits in (8, 16, 32, 64) for each in (f"int{bits}", f"uint{bits}")
}


def onnx_outputs(name: str, content: bytes, env: Simulator) -> Outputs:
    model = OnnxModel(name, content, env.raw.observation_space, len(env.actions))
    starts = env.raw.observations(env.start(3, np.random.default_rng(0)))
    if env.vector_actions:
        outputs = vector_outputs(name, model.outputs, model.answer, starts, env)
        return outputs._replace(scores=repeatable(name, env, outputs.scores))
    readings = {alias: model.reading(key) for alias, key in model.outputs.items()}
    outputs = chosen_output(name, readings, starts, env)
    scores = repeatable(name, env, outputs.scores)
    alone = np.concatenate([scores([each]) for each in starts], dtype=float)
    if not np.allclose(scores(starts), alone, rtol=0.01, atol=0.01, equal_nan=True):
        raise JdrlError(
            f"The policy {name} answers an observation differently in a batch. Its output's first "
            "axis must be the batch, and with torch it must be exported in eval mode."
        )
    if not model.takes_mask:
        return outputs._replace(scores=scores)
    return outputs._replace(
        scores=scores, masked=True, masked_scores=lambda x, y: scores(list(map(_Masked, x, y)))
    )


class ModelInput(NamedTuple):
    name: str
    type: str
    shape: list[Any]

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(_TYPES.get(self.type.removeprefix("tensor(").rstrip(")"), object))


class _Masked(NamedTuple):
    observation: Any
    mask: Array


class OnnxModel:
    """The JSON under its metadata key "jdrl" may set `outputs` and `reshaped`.

    A second input named `action_mask` gets a flag for each of the `actions`.
    """

    def __init__(
        self, name: str, content: bytes, space: spaces.Space[Any], actions: int = 0
    ) -> None:
        try:
            import onnxruntime
        except ImportError:
            raise JdrlError(f"The policy {name} needs `pip install jdrl-gui[onnx]`.") from None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            with tempfile.TemporaryDirectory() as empty:  # so that it can read no other file
                key = "session.model_external_initializers_file_folder_path"
                options.add_session_config_entry(key, empty)
                self._session = onnxruntime.InferenceSession(
                    content, options, ["CPUExecutionProvider"], enable_fallback=False
                )
            self.inputs = [ModelInput(x.name, x.type, x.shape) for x in self._session.get_inputs()]
            pins = json.loads(self._session.get_modelmeta().custom_metadata_map.get("jdrl", "{}"))
            own = {each.name: each.name for each in self._session.get_outputs()}
            self.outputs: dict[str, str] = dict(pins.get("outputs", own))
            """The outputs to choose among, by the names to judge them by."""
            self.reshaped: list[str] = list(pins.get("reshaped", ()))
            """The inputs whose axes are never reordered."""
        except Exception as error:
            raise JdrlError(
                f"Cannot read {name} as ONNX. It must hold its own weights: with torch, export it "
                f"with external_data=False. {error}"
            ) from None
        self._name, self._content, self._space = name, content, space
        keys = set(space.spaces) if isinstance(space, spaces.Dict) else set()
        self.by_key = {each.name for each in self.inputs} <= keys
        self._actions, self._mask = actions, None
        if len(self.inputs) == 2 and actions and not self.by_key:
            self._mask = next((x for x in self.inputs if x.name == "action_mask"), None)
            self.inputs = [each for each in self.inputs if each is not self._mask]
        if any(each.name == "memory" for each in self.inputs[1:]) and not self.by_key:
            raise JdrlError(
                f"The policy {name} has a memory as an input, which jdrl does not support in an "
                "ONNX file. Open the run that it was exported from."
            )
        if len(self.inputs) != 1 and not self.by_key:
            raise JdrlError(
                f"The policy {name} has {len(self.inputs)} inputs. It must have one, or one named "
                "for each key of a Dict observation."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process makes a session of its own."""
        return OnnxModel, (self._name, self._content, self._space, self._actions)

    @property
    def takes_mask(self) -> bool:
        return self._mask is not None

    def answer(self, outputs: list[str], observation: Any) -> list[Array]:
        """For one observation, so that no batch can change their rounding."""
        return self._run(outputs, [observation])

    def reading(self, output: str) -> Reading:
        def read(observations: list[Any]) -> Array:
            if len(observations) > 1 and any(each.shape[:1] == [1] for each in self.inputs):
                return np.concatenate([read([each]) for each in observations])
            return self._run([output], observations)[0]

        return read

    def _run(self, outputs: list[str], observations: list[Any]) -> list[Array]:
        seen = [x.observation if isinstance(x, _Masked) else x for x in observations]
        feed = {x.name: np.array([self._fitted(x, y) for y in seen]) for x in self.inputs}
        if self._mask:
            masks = [
                x.mask if isinstance(x, _Masked) else [1] * self._actions for x in observations
            ]
            feed[self._mask.name] = np.array(masks, self._mask.dtype)
        try:
            return [
                np.reshape(x, (len(observations), -1)) for x in self._session.run(outputs, feed)
            ]
        except Exception as error:
            raise JdrlError(f"The policy {self._name} failed. {error}") from None

    @cached_property
    def _joined(self) -> Callable[[Any], Array] | None:
        """Gives the numbers of a Tuple or a Dict as one vector, as an exported policy has them."""
        is_composite = isinstance(self._space, spaces.Dict | spaces.Tuple) and not self.by_key
        return adapt(self._space)[1] if is_composite else None

    def space_of(self, wanted: ModelInput) -> Any:
        space: Any = self._space
        return space[wanted.name] if self.by_key else space

    def _fitted(self, wanted: ModelInput, observation: Any) -> Array:
        """As it is, with its channels moved, joined, or one-hot: whichever has the shape."""
        space = self.space_of(wanted)
        observation = observation[wanted.name] if self.by_key else observation
        shape, values = tuple(wanted.shape[1:]), np.empty(0)
        with suppress(ValueError):  # a Tuple's parts may differ in shape
            values = values if isinstance(observation, dict) else np.asarray(observation)
        if wanted.name not in self.reshaped:
            values = self.laid_out(values, shape)
        if all(isinstance(each, int) for each in shape):
            if values.size != math.prod(shape) and self._joined:
                values = self._joined(observation)
            with suppress(NotImplementedError):  # as a space of a package's own may raise
                if values.size != math.prod(shape) and space.is_np_flattenable:
                    values = np.asarray(spaces.flatten(space, observation))
            if values.size != math.prod(shape):
                raise JdrlError(
                    f"The policy {self._name} takes a batch of observations of shape {shape}, and "
                    f"this environment's are {space}."
                )
            values = values.reshape(shape)
        with np.errstate(all="ignore"):
            cast = values.astype(wanted.dtype)
        if not (cast.dtype.kind == "f" or (cast.dtype != object and np.array_equal(cast, values))):
            raise JdrlError(
                f"The policy {self._name} takes {wanted.type}, which cannot hold this "
                f"environment's observations, {space}."
            )
        return cast

    def laid_out(self, values: Array, shape: tuple[Any, ...]) -> Array:
        """Reorder the observation's axes if necessary, but never reshape one grid into another."""
        layouts = [values]
        if values.ndim == 3:
            layouts += [np.moveaxis(values, 2, 0), np.moveaxis(values, 0, 2)]
        for layout in (each for each in layouts if _has_shape(each.shape, shape)):
            return layout
        sides = [each for each in shape if each != 1]
        wants_a_grid = len(sides) >= 2 and all(isinstance(x, int) for x in sides)
        if not wants_a_grid or values.squeeze().ndim < 2:
            return values
        for layout in (each for each in layouts if list(each.squeeze().shape) == sides):
            return layout
        raise JdrlError(
            f"The policy {self._name} takes a batch of observations of shape {shape}, and this "
            f"environment's have the shape {values.shape}. Give a function that makes the "
            "environment with the wrappers that the model was trained with."
        )


def _has_shape(own: tuple[int, ...], wanted: tuple[Any, ...]) -> bool:
    """A side that the model names, or leaves blank, may have any length."""
    return len(own) == len(wanted) and all(
        x == y or not isinstance(y, int) for x, y in zip(own, wanted, strict=True)
    )
