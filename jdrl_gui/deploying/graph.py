"""Builds an ONNX graph with expressions that read as numpy's do."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

from jdrl_gui.base.version import __version__

OPSET = 18
BATCH = "batch"


def element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self.opsets = {"": OPSET}
        self._inputs: dict[str, onnx.ValueInfoProto] = {}
        self._outputs: list[onnx.ValueInfoProto] = []
        self._numbers = count()

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int]) -> "Value":
        """`shape` leaves out the batch. To declare it again replaces that."""
        info = helper.make_tensor_value_info(name, element_type(dtype), [BATCH, *shape])
        self._inputs[name] = info
        return Value(self, name, dtype)

    def output(self, name: str, value: "Value", shape: Sequence[int]) -> None:
        self.label(name, value)
        kind = element_type(value.dtype)
        self._outputs.append(helper.make_tensor_value_info(name, kind, [BATCH, *shape]))

    def label(self, name: str, value: "Value") -> None:
        """Give it a name by which it can be found, though it is no output."""
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))

    def constant(self, values: Any, dtype: DTypeLike | None = None) -> "Value":
        array, name = np.asarray(values, dtype), f"constant{next(self._numbers)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return Value(self, name, array.dtype)

    def node(self, kind: str, inputs: Sequence[Any], dtype: DTypeLike, **options: Any) -> "Value":
        """Inputs that are not values become constants."""
        names = [(x if isinstance(x, Value) else self.constant(x)).name for x in inputs]
        name = f"{kind.lower()}{next(self._numbers)}"
        self.nodes.append(helper.make_node(kind, names, [name], **options))
        return Value(self, name, dtype)

    def model(self, metadata: Mapping[str, str]) -> onnx.ModelProto:
        inputs = list(self._inputs.values())
        opsets = [helper.make_opsetid(*each) for each in self.opsets.items()]
        model = helper.make_model(
            helper.make_graph(self.nodes, "policy", inputs, self._outputs, self.constants),
            opset_imports=opsets,
            ir_version=helper.find_min_ir_version_for(opsets, ignore_unknown=True),
            producer_name="jdrl",
            producer_version=__version__,
        )
        helper.set_model_props(model, dict(metadata))
        return model


class Value:
    """A tensor in a graph. A number or an array beside it takes its dtype."""

    def __init__(self, graph: Graph, name: str, dtype: DTypeLike) -> None:
        self.graph, self.name, self.dtype = graph, name, np.dtype(dtype)

    def apply(self, kind: str, *others: Any, **options: Any) -> "Value":
        """Any operator whose result has this one's dtype."""
        return self.graph.node(kind, [self, *others], self.dtype, **options)

    def alike(self, other: Any) -> "Value":
        return other if isinstance(other, Value) else self.graph.constant(other, self.dtype)

    def __add__(self, other: Any) -> "Value":
        return self.apply("Add", self.alike(other))

    def __sub__(self, other: Any) -> "Value":
        return self.apply("Sub", self.alike(other))

    def __mul__(self, other: Any) -> "Value":
        return self.apply("Mul", self.alike(other))

    def __truediv__(self, other: Any) -> "Value":
        return self.apply("Div", self.alike(other))

    def __matmul__(self, other: Any) -> "Value":
        return self.apply("MatMul", self.alike(other))

    def __and__(self, other: "Value") -> "Value":
        return self.apply("And", other)

    def __or__(self, other: "Value") -> "Value":
        return self.apply("Or", other)

    def __invert__(self) -> "Value":
        return self.apply("Not")

    def __gt__(self, other: Any) -> "Value":
        return self.graph.node("Greater", [self, self.alike(other)], bool)

    def __lt__(self, other: Any) -> "Value":
        return self.graph.node("Less", [self, self.alike(other)], bool)

    def equals(self, other: Any) -> "Value":
        return self.graph.node("Equal", [self, self.alike(other)], bool)

    def astype(self, dtype: DTypeLike) -> "Value":
        if self.dtype == np.dtype(dtype):
            return self
        return self.graph.node("Cast", [self], dtype, to=element_type(dtype))

    def reshape(self, *shape: int) -> "Value":
        """A side of 0 keeps its length, as the batch's must."""
        return self.apply("Reshape", np.array(shape, np.int64))

    def with_axis(self, axis: int) -> "Value":
        return self.apply("Unsqueeze", np.array([axis], np.int64))

    def take(self, indices: Any, axis: int) -> "Value":
        given = indices if isinstance(indices, Value) else np.asarray(indices, np.int64)
        return self.apply("Gather", given, axis=axis)

    def pick(self, table: Any) -> "Value":
        """`table[self]`"""
        return self.graph.constant(table).take(self, 0)

    def reduce(self, kind: str, axis: int, keep: bool = False) -> "Value":
        """`kind` is Sum, Mean or Max."""
        return self.apply(f"Reduce{kind}", np.array([axis], np.int64), keepdims=int(keep))

    def any(self, axis: int) -> "Value":
        return self.astype(np.float32).reduce("Max", axis) > 0

    def argmax(self, axis: int) -> "Value":
        """The first of any that tie."""
        return self.graph.node("ArgMax", [self], np.int64, axis=axis, keepdims=0)

    def clip(self, low: Any, high: Any) -> "Value":
        return self.apply("Max", self.alike(low)).apply("Min", self.alike(high))

    def kept_if(self, condition: "Value", otherwise: Any) -> "Value":
        return self.graph.node("Where", [condition, self, self.alike(otherwise)], self.dtype)

    def one_hot(self, size: int, dtype: DTypeLike) -> "Value":
        return self.with_axis(-1).equals(np.arange(size)).astype(dtype)


def joined(columns: Sequence[Value]) -> Value:
    """Side by side, from [batch, any] each."""
    return columns[0].apply("Concat", *columns[1:], axis=1)
