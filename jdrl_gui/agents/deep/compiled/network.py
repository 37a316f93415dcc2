"""The network's forward and backward passes, with all its weights in one flat array.

Only the outputs of the action taken are computed, and a listed state's only once in each batch.
"""

from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.deep.compiled.elementary import f4, softmax
from jdrl_gui.agents.deep.networks import VARIANCE_FLOOR
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import LOOSE, compiled, subroutine

_BIAS, _GAIN, _SHIFT = -3, -2, -1  # the rows that follow a layer's matrix


class Network(NamedTuple):
    inputs: int
    width: int
    layers: int
    outputs: int
    one_hot: bool
    """If so, a row of inputs is one number, the index of the state."""
    atoms: int
    """Above 1, an action's value is the mean of its histogram, and otherwise a first output."""
    columns: Array
    front: int
    """How many weights lie before the first bias and are applied elsewhere, as convolutions are.
    With any, `inputs` is 0, and a row of inputs is the first layer's product."""


class Trace(NamedTuple):
    """A forward pass's activations, for the backward pass. Rows are distinct, sorted by action."""

    inputs: Array
    normal: Array  # [layers, rows, width]
    hidden: Array
    sharpness: Array  # [layers, rows]: 1 over the layer norm's standard deviation
    outputs: Array
    places: Array
    """Where each row of the batch went."""
    bounds: Array
    """Where each action's rows begin, and then their count."""
    gradients: Array  # [2, rows, width]


def trace_for(network: Network, rows: int) -> Trace:
    layered, (actions, taken) = (network.layers, rows, network.width), network.columns.shape
    return Trace(
        np.zeros((rows, 1 if network.one_hot else network.inputs or network.width), f4),
        np.zeros(layered, f4),
        np.zeros(layered, f4),
        np.zeros(layered[:2], f4),
        np.zeros((rows, taken), f4),
        np.zeros(rows, np.int64),
        np.zeros(actions + 1, np.int64),
        np.zeros((2, rows, network.width), f4),
    )


@subroutine(inlined=True)
def layer_of(network: Network, flat: Array, layer: int) -> Array:
    """Its matrix and the rows that follow. The head is the last, and has only a bias."""
    width = network.width
    start = (network.inputs + 3 + (layer - 1) * (width + 3)) * width if layer else 0
    rows, length = (width if layer else network.inputs) + 3, width
    if layer == network.layers:
        rows, length = width + 1, network.outputs
    start += network.front
    return flat[start : start + rows * length].reshape(rows, length)


@subroutine()
def _product(first: Array, second: Array, out: Array) -> None:
    np.dot(first, second, out)


@subroutine()
def _arrange(network: Network, inputs: Array, actions: Array, trace: Trace) -> int:
    count = 0
    seen = np.empty(network.inputs if network.one_hot else 0, np.int64)
    for action in range(len(network.columns)):
        trace.bounds[action] = count
        seen[:] = -1
        for row in range(len(inputs)):
            if actions[row] != action:
                continue
            if network.one_hot:
                state = int(inputs[row, 0])
                if seen[state] >= 0:
                    trace.places[row] = seen[state]
                    continue
                seen[state] = count
            for k in range(inputs.shape[1]):
                trace.inputs[count, k] = inputs[row, k]
            trace.places[row], count = count, count + 1
    trace.bounds[-1] = count
    return count


@subroutine(inlined=True, fastmath=LOOSE)
def _normalise(weights: Array, normal: Array, hidden: Array, sharpness: Array) -> None:
    """Add the bias, take the layer norm in place, and apply the ReLU."""
    width, bias, gain, shift = normal.shape[1], weights[_BIAS], weights[_GAIN], weights[_SHIFT]
    share = f4(1 / width)
    for row in range(len(normal)):
        mean = variance = f4(0)
        for k in range(width):
            normal[row, k] += bias[k]
            mean += normal[row, k]
        mean *= share
        for k in range(width):
            variance += (normal[row, k] - mean) * (normal[row, k] - mean)
        sharp = sharpness[row] = f4(1) / np.sqrt(variance * share + f4(VARIANCE_FLOOR))
        for k in range(width):
            value = normal[row, k] = (normal[row, k] - mean) * sharp
            value = value * gain[k] + shift[k]
            hidden[row, k] = f4(0) if value < 0 else value


@subroutine()
def _trunk(network: Network, flat: Array, inputs: Array, actions: Array, trace: Trace) -> Array:
    count = _arrange(network, inputs, actions, trace)
    hidden = trace.inputs[:count]
    for layer in range(network.layers):
        weights, normal = layer_of(network, flat, layer), trace.normal[layer][:count]
        if layer or not (network.one_hot or network.front):
            _product(hidden, weights[:_BIAS], normal)
        else:
            for row in range(count):
                source = hidden[row] if network.front else weights[int(hidden[row, 0])]
                for k in range(network.width):
                    normal[row, k] = source[k]
        hidden = trace.hidden[layer][:count]
        _normalise(weights, normal, hidden, trace.sharpness[layer])
    return hidden


@subroutine()
def _some_columns(head: Array, columns: Array) -> Array:
    some = np.empty((len(head), len(columns)), f4)
    for row in range(len(head)):
        for k in range(len(columns)):
            some[row, k] = head[row, np.uint64(columns[k])]
    return some


@subroutine()
def forward(
    network: Network, flat: Array, inputs: Array, actions: Array, trace: Trace, out: Array
) -> None:
    """Fill `out` with each row's outputs for its action."""
    hidden = _trunk(network, flat, inputs, actions, trace)
    for action in range(len(network.columns)):
        low, high = trace.bounds[action], trace.bounds[action + 1]
        if low < high:
            head = _some_columns(layer_of(network, flat, network.layers), network.columns[action])
            found, bias = trace.outputs[low:high], head[-1]
            _product(hidden[low:high], head[:-1], found)
            for row in range(len(found)):
                for k in range(len(bias)):
                    found[row, k] += bias[k]
    for row in range(len(out)):
        place = np.uint64(trace.places[row])
        for k in range(out.shape[1]):
            out[row, k] = trace.outputs[place, k]


@compiled(fastmath=LOOSE)
def greedy(network: Network, flat: Array, inputs: Array, lacking: Array, trace: Trace) -> Array:
    """Bit a of `lacking` is set where a row lacks action a."""
    actions, atoms, best = len(network.columns), network.atoms, np.zeros(len(inputs), np.int64)
    hidden = _trunk(network, flat, inputs, best, trace)
    head = _some_columns(layer_of(network, flat, network.layers), np.arange(actions * atoms))
    values, probabilities = np.empty((len(hidden), actions * atoms), f4), np.empty(atoms, f4)
    _product(hidden, head[:-1], values)
    for row in range(len(values)):
        for k in range(actions * atoms):
            values[row, k] += head[network.width, k]
        for action in range(actions if atoms > 1 else 0):
            softmax(values[row][action * atoms : (action + 1) * atoms], probabilities)
            mean = f4(0)
            for k in range(atoms):
                mean += probabilities[k] * f4(k)
            values[row, action] = mean
    for row in range(len(best)):
        most = -np.inf
        for action in range(actions):
            value = values[trace.places[row], action]
            if value > most and not (action < 63 and lacking[row] >> action & 1):
                best[row], most = action, value
    return best


@subroutine(inlined=True, fastmath=LOOSE)
def _unnormalise(
    weights: Array,
    normal: Array,
    hidden: Array,
    sharpness: Array,
    gradients: Array,
    gradient: Array,
) -> None:
    """Take `gradients` back through `_normalise`, and add to the gradient of the three rows."""
    width, gain = gradients.shape[1], weights[_GAIN]
    of_bias, of_gain, of_shift = gradient[_BIAS], gradient[_GAIN], gradient[_SHIFT]
    share = f4(1 / width)
    for row in range(len(gradients)):
        mean = along = f4(0)
        for k in range(width):
            grad = gradients[row, k] if hidden[row, k] > 0 else f4(0)
            of_gain[k] += grad * normal[row, k]
            of_shift[k] += grad
            grad = gradients[row, k] = grad * gain[k]
            mean += grad
            along += grad * normal[row, k]
        mean, along, sharp = mean * share, along * share, sharpness[row]
        for k in range(width):
            grad = gradients[row, k] = sharp * (gradients[row, k] - mean - along * normal[row, k])
            of_bias[k] += grad


@subroutine()
def _head_backward(network: Network, flat: Array, trace: Trace, gradient: Array) -> None:
    of_head = layer_of(network, gradient, network.layers)
    of_some = np.empty((network.width + 1, trace.outputs.shape[1]), f4)
    for action in range(len(network.columns)):
        low, high = trace.bounds[action], trace.bounds[action + 1]
        if low == high:
            continue
        gradients, columns, of_bias = trace.outputs[low:high], network.columns[action], of_some[-1]
        head = _some_columns(layer_of(network, flat, network.layers), columns)
        _product(gradients, head[:-1].T, trace.gradients[0][low:high])
        _product(trace.hidden[-1][low:high].T, gradients, of_some[:-1])
        of_bias[:] = 0
        for row in range(len(gradients)):
            for k in range(len(columns)):
                of_bias[k] += gradients[row, k]
        for row in range(len(of_some)):
            for k in range(len(columns)):
                of_head[row, np.uint64(columns[k])] += of_some[row, k]


@subroutine()
def backward(network: Network, flat: Array, trace: Trace, of_out: Array, gradient: Array) -> None:
    """Fill `gradient` from the gradients of the last `forward`'s outputs.

    With a `front`, the trace's inputs become their own gradients.
    """
    count, summed = trace.bounds[-1], trace.outputs
    gradient[network.front :] = 0
    summed.reshape(-1)[: count * summed.shape[1]] = 0
    for row in range(len(of_out)):
        place = np.uint64(trace.places[row])
        for k in range(of_out.shape[1]):
            summed[place, k] += of_out[row, k]
    _head_backward(network, flat, trace, gradient)
    gradients, spare = trace.gradients[0][:count], trace.gradients[1][:count]
    for layer in range(network.layers - 1, -1, -1):
        weights, of_layer = layer_of(network, flat, layer), layer_of(network, gradient, layer)
        normal, hidden = trace.normal[layer], trace.hidden[layer]
        _unnormalise(weights, normal, hidden, trace.sharpness[layer], gradients, of_layer)
        if network.front and not layer:
            for row in range(count):
                for k in range(network.width):
                    trace.inputs[row, k] = gradients[row, k]
        elif layer or not network.one_hot:
            below = trace.hidden[layer - 1] if layer else trace.inputs
            _product(below[:count].T, gradients, of_layer[:_BIAS])
        else:
            for row in range(count):
                of_state = of_layer[int(trace.inputs[row, 0])]
                for k in range(network.width):
                    of_state[k] += gradients[row, k]
        if layer:
            _product(gradients, weights[:_BIAS].T, spare)
            gradients, spare = spare, gradients
