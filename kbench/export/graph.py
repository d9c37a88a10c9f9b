"""Writing an ONNX graph as arithmetic."""

from collections.abc import Callable
from functools import partialmethod
from itertools import count
from typing import Any

import numpy as np
from onnx import GraphProto, helper, numpy_helper

OPSET, IR_VERSION = 17, 8


class Graph:
    """`graph.op("Exp", x)` adds a node. Arrays and numbers become constants, floats as `real`."""

    def __init__(self, parent: Graph | None = None) -> None:
        self.real: type = parent.real if parent else np.float32
        self.nodes: list[Any] = []
        self.constants: list[Any] = parent.constants if parent else []
        self._numbers: Any = parent._numbers if parent else count()

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Value:
        return self.ops(1, kind, *inputs, **attributes)[0]

    def ops(self, n_outputs: int, kind: str, *inputs: Any, **attributes: Any) -> list[Value]:
        outputs = [self._name(kind) for _ in range(n_outputs)]
        self.nodes.append(
            helper.make_node(kind, list(map(self._input, inputs)), outputs, **attributes)
        )
        return [Value(self, name) for name in outputs]

    def stored(self, array: np.ndarray, kind: type | None = None) -> Value:
        """A constant that keeps its narrow type in the file, and is then widened to `kind` or `real`."""
        return Value(self, self._input(array)).cast(kind or self.real)

    def summed_over(self, start: Value, function: Callable[..., Value], *sequences: Value) -> Value:
        """`start` plus the function of each item of the sequences, which need not all be in memory."""
        body = Graph(self)
        total, *items = inputs = [Value(body, self._name("item")) for _ in [start, *sequences]]
        result, kind = (
            total + function(*items),
            helper.np_dtype_to_tensor_dtype(np.dtype(self.real)),
        )
        *firsts, last = (
            helper.make_tensor_value_info(v.name, kind, None) for v in [*inputs, result]
        )
        inner = helper.make_graph(body.nodes, total.name, firsts, [last])
        return self.op("Scan", start, *sequences, body=inner, num_scan_inputs=len(sequences))

    def finished(self, inputs: list[Any], outputs: list[tuple[Value, Any]]) -> GraphProto:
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
        array = array.astype(self.real) if array.dtype.kind == "f" else array
        self.constants.append(numpy_helper.from_array(array, name := self._name("constant")))
        return name


def _operator(kind: str) -> Callable[[Value, Any], Value]:
    return lambda left, right: left.op(kind, right)


class Value:
    """A tensor of the graph. It must stand on the left of an operator."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    def op(self, kind: str, *others: Any, **attributes: Any) -> Value:
        return self.graph.op(kind, self, *others, **attributes)

    __add__, __sub__, __mul__ = _operator("Add"), _operator("Sub"), _operator("Mul")
    __truediv__, __matmul__ = _operator("Div"), _operator("MatMul")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")

    def real(self) -> Value:
        return self.cast(self.graph.real)

    def cast(self, kind: type) -> Value:
        return self.op("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(kind)))

    __abs__, __neg__ = partialmethod(op, "Abs"), partialmethod(op, "Neg")
    exp, tanh = partialmethod(op, "Exp"), partialmethod(op, "Tanh")

    def power(self, degree: int) -> Value:
        return self.op("Pow", float(degree))

    def nonzero(self) -> Value:
        return self + 1e-30

    def clip(self, low: Any, high: Any) -> Value:
        return self.op("Max", low).op("Min", high)

    def where(self, chosen: Any, otherwise: Any) -> Value:
        return self.op("Where", chosen, otherwise)

    def take(self, places: Any, axis: int = 1) -> Value:
        return self.op("Gather", np.asarray(places, np.int64), axis=axis)

    def expand(self, axis: int) -> Value:
        return self.op("Unsqueeze", np.array([axis], np.int64))

    def sum(self, axis: int = -1, keepdims: bool = False) -> Value:
        return self.op("ReduceSum", np.array([axis], np.int64), keepdims=int(keepdims))

    def max(self) -> Value:
        """Over the last axis, which is kept."""
        return self.op("ReduceMax", axes=[-1])

    def argmax(self) -> Value:
        return self.op("ArgMax", axis=1, keepdims=0)

    def one_hot(self, n_classes: int) -> Value:
        return self.expand(-1).op("Equal", np.arange(n_classes, dtype=np.int64))
