"""Writing an ONNX graph as arithmetic."""

from collections.abc import Callable
from functools import partialmethod
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, TensorProto, helper, numpy_helper

OPSET, IR_VERSION = 17, 8


class Graph:
    """`graph.op("Exp", x)` adds a node. Arrays and numbers become constants, reals in float64."""

    def __init__(self, parent: "Graph | None" = None) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = parent.constants if parent else []
        self._numbers: Any = parent._numbers if parent else count()

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> "Value":
        return self.ops(1, kind, *inputs, **attributes)[0]

    def ops(self, n_outputs: int, kind: str, *inputs: Any, **attributes: Any) -> list["Value"]:
        outputs = [self._name(kind) for _ in range(n_outputs)]
        self.nodes.append(
            helper.make_node(kind, list(map(self._input, inputs)), outputs, **attributes)
        )
        return [Value(self, name) for name in outputs]

    def for_each_row(self, rows: "Value", function: Callable[["Value"], "Value"]) -> "Value":
        """For work that would take too much memory on all rows at once."""
        body, name = Graph(self), self._name("row")
        result = function(Value(body, name))
        first, last = (
            helper.make_tensor_value_info(each, TensorProto.DOUBLE, None)
            for each in (name, result.name)
        )
        inner = helper.make_graph(body.nodes, name, [first], [last])
        return self.op("Scan", rows, body=inner, num_scan_inputs=1)

    def finished(self, inputs: list[Any], outputs: list[tuple["Value", Any]]) -> GraphProto:
        copies = [
            helper.make_node("Identity", [value.name], [info.name]) for value, info in outputs
        ]
        infos = [info for _, info in outputs]
        return helper.make_graph([*self.nodes, *copies], "kbench", inputs, infos, self.constants)

    def _name(self, kind: str) -> str:
        return f"{kind.lower()}_{next(self._numbers)}"

    def _input(self, value: Any) -> str:
        if isinstance(value, Value):
            return value.name
        array = np.asarray(value)
        array = array.astype(float) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, name := self._name("constant")))
        return name


def _operator(kind: str) -> Callable[["Value", Any], "Value"]:
    return lambda left, right: left.op(kind, right)


class Value:
    """A tensor of the graph. It must stand on the left of an operator."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.op(kind, self, *others, **attributes)

    __add__, __sub__, __mul__ = _operator("Add"), _operator("Sub"), _operator("Mul")
    __truediv__, __matmul__ = _operator("Div"), _operator("MatMul")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")

    def real(self) -> "Value":
        return self.op("Cast", to=TensorProto.DOUBLE)

    __abs__, __neg__ = partialmethod(op, "Abs"), partialmethod(op, "Neg")
    exp, tanh = partialmethod(op, "Exp"), partialmethod(op, "Tanh")

    def power(self, degree: int) -> "Value":
        return self.op("Pow", float(degree))

    def nonzero(self) -> "Value":
        return self + 1e-30

    def clip(self, low: Any, high: Any) -> "Value":
        return self.op("Max", low).op("Min", high)

    def where(self, chosen: Any, otherwise: Any) -> "Value":
        return self.op("Where", chosen, otherwise)

    def take(self, places: Any, axis: int = 1) -> "Value":
        return self.op("Gather", np.asarray(places, np.int64), axis=axis)

    def expand(self, axis: int) -> "Value":
        return self.op("Unsqueeze", np.array([axis], np.int64))

    def sum(self, axis: int = -1, keepdims: bool = False) -> "Value":
        return self.op("ReduceSum", np.array([axis], np.int64), keepdims=int(keepdims))

    def max(self) -> "Value":
        """Over the last axis, which is kept."""
        return self.op("ReduceMax", axes=[-1])

    def argmax(self) -> "Value":
        return self.op("ArgMax", axis=1, keepdims=0)

    def one_hot(self, n_classes: int) -> "Value":
        return self.expand(-1).op("Equal", np.arange(n_classes, dtype=np.int64))
