"""An imported ONNX model inside a graph, fed and read as jdrl feeds and reads it."""

import math
from typing import Any

import numpy as np
import onnx
from gymnasium import spaces
from onnx import compose, helper, inliner, version_converter

from jdrl_gui.deploying.choices import Choice, Inexpressible
from jdrl_gui.deploying.graph import OPSET, Graph, Value, joined
from jdrl_gui.deploying.inputs import GraphInputs
from jdrl_gui.envs.gym.observations import adapt
from jdrl_gui.policies.onnx_files import ModelInput, OnnxModel, onnx_outputs
from jdrl_gui.policies.onnx_outputs import later_observations
from jdrl_gui.policies.outputs import joining, logits_of

_PREFIX = "original/"
_UNUSUAL = "an ONNX model that cannot be embedded"


def embedded_choice(inputs: GraphInputs, name: str, content: bytes) -> Choice:
    env, count = inputs.env, len(inputs.env.actions)
    model = OnnxModel(name, content, inputs.layout.space, count)
    played = onnx_outputs(name, content, env)
    feed = {each.name: _fitted(inputs, model, each) for each in model.inputs}
    if model.takes_mask:
        feed["action_mask"] = inputs.mask
    is_batched = not any(each.shape[:1] == [1] for each in model.inputs)
    seen = later_observations(env) or env.raw.observations(env.start(1, np.random.default_rng(0)))
    wanted, values = played.scores(seen), np.array(env.raw.action_values)
    counts = (np.ptp(values, axis=0) + 1).tolist()

    # The output to read is the one whose numbers are those that jdrl plays by.
    for key in model.outputs.values():
        rows = model.reading(key)(seen)
        if rows.dtype.kind in "iu":
            if np.array_equal(rows, values[wanted.argmax(1)]) and not np.isfinite(wanted).all():
                action = _output(inputs.graph, content, feed, key, is_batched, rows.dtype)
                misses = ~action.astype(np.int64).with_axis(1).equals(values)
                return Choice((~misses.any(2)).astype(np.float32).argmax(1))
            continue
        for layout in (x for x in ([count], counts) if sum(x) == rows.shape[1]):
            joint = joining(env, layout)
            for is_logged in (False, True):
                if np.allclose(joint(logits_of(rows.astype(float)) if is_logged else rows), wanted):
                    scores = _output(inputs.graph, content, feed, key, is_batched, rows.dtype)
                    scores = scores.astype(np.float64)
                    scores = scores.apply("Log") if is_logged else scores
                    if len(layout) > 1:
                        places = values - values[0] + np.cumsum([0, *layout[:-1]])
                        scores = scores.take(places, 1).reduce("Sum", 2)
                    return Choice.of_scores(scores, inputs.available, played.samples)
    raise Inexpressible(_UNUSUAL)


def _fitted(inputs: GraphInputs, model: OnnxModel, wanted: ModelInput) -> Value:
    seen, space = inputs.part(wanted.name if model.by_key else None)
    shape, size = tuple(wanted.shape[1:]), len(inputs.layout.low)
    if model.by_key:
        size = len(inputs.layout.columns(wanted.name))
    if all(isinstance(each, int) for each in shape) and math.prod(shape) != size:
        return _flattened(seen, space).reshape(0, *shape).astype(wanted.dtype)
    order = np.arange(size).reshape(size if space.shape is None else space.shape)
    order = order if wanted.name in model.reshaped else model.laid_out(order, shape)
    if all(isinstance(each, int) for each in shape):
        order = order.reshape(shape)
    is_in_order = np.array_equal(order.ravel(), np.arange(size))
    seen = seen.reshape(0, *order.shape) if is_in_order else seen.take(order, 1)
    return seen.astype(wanted.dtype)


def _flattened(seen: Value, space: Any) -> Value:
    """As `gymnasium.spaces.flatten`, which makes each discrete entry one-hot."""
    if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.Tuple | spaces.Dict):
        raise Inexpressible(_UNUSUAL)
    states, seen = adapt(space)[0], seen.astype(np.float32)
    columns = [seen.take([index], 1) for index in range(len(states.keys))]
    for each in states.categories:
        columns[each.index] = (seen.take(each.index, 1) - each.first).one_hot(each.count, "f")
    return joined(columns)


def _output(
    graph: Graph, content: bytes, feed: dict[str, Value], key: str, is_batched: bool, dtype: Any
) -> Value:
    """[batch, any]. A model that takes one observation at a time is run on each in turn."""
    try:
        model = inliner.inline_local_functions(onnx.load_model_from_string(content))
        if next((x.version for x in model.opset_import if not x.domain), OPSET) < OPSET:
            model = version_converter.convert_version(model, OPSET)
        _strip_notes(model)
        body = compose.add_prefix_graph(model.graph, _PREFIX)
    except Exception as error:  # the converter raises several kinds
        raise Inexpressible(_UNUSUAL) from error
    graph.opsets |= {each.domain: each.version for each in model.opset_import}
    if is_batched:
        graph.nodes += [
            helper.make_node("Identity", [x.name], [_PREFIX + y]) for y, x in feed.items()
        ]
        graph.nodes += body.node
        graph.constants += body.initializer
        return Value(graph, _PREFIX + key, dtype).apply("Flatten", axis=1)
    ports = {each.name: each for each in (*body.input, *body.output)}
    taken, given = [ports[_PREFIX + each] for each in feed], [ports[_PREFIX + key]]
    step = helper.make_graph(body.node, "original", taken, given, body.initializer)
    rows = [each.with_axis(1) for each in feed.values()]
    scanned = graph.node("Scan", rows, dtype, body=step, num_scan_inputs=len(rows))
    return scanned.apply("Flatten", axis=1)


def _strip_notes(message: Any) -> None:
    """torch's exporter leaves stack traces in them, with the paths of the user's files."""
    for field, value in message.ListFields():
        if field.name in ("doc_string", "metadata_props"):
            message.ClearField(field.name)
        elif field.message_type:
            for each in [value] if hasattr(value, "ListFields") else value:
                _strip_notes(each)
