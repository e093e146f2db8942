"""A program as an ONNX model of standard operators. Every tensor has a row for each input row."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import TensorProto, helper, numpy_helper

from teachset._util.version import __version__
from teachset.export import program as op
from teachset.export.functions import FUNCTIONS
from teachset.export.student import Program
from teachset.export.summary import missing_cells, plain

OUTPUTS = {"label": "label", "scores": "scores", "proba": "probabilities"}
_OPSET, _IR_VERSION = 17, 8
_BLOCK_CELLS, _MOST_BLOCKS = 1024, 256
# onnxruntime's error names the node that failed.
_NO_LABEL = "a row has a missing cell, a category or a value that the model cannot take"


def onnx_bytes(
    program: Program, summary: Sequence[str], names: Sequence[Any] | None, dtype: str
) -> bytes:
    graph = _Graph(program, dtype)
    row = helper.make_tensor_value_info("X", graph.real, ["rows", program.columns.x.width])
    outputs = [graph.output(OUTPUTS[name], value) for name, value in program.outputs.items()]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "student", [row], outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="teachset",
        producer_version=__version__,
        doc_string="\n".join(summary),
    )
    columns, classes = program.columns, program.classes
    facts = {
        "columns": None if names is None else list(map(plain, names)),
        "categories": {j: list(map(plain, columns.shown(j))) for j in columns.categories},
        "missing": {j: missing_cells(columns, j) for j in columns.categories},
        "classes": None if classes is None else list(map(plain, classes.tolist())),
    }
    helper.set_model_props(model, {name: json.dumps(fact) for name, fact in facts.items()})
    return model.SerializeToString()


class _Graph:
    def __init__(self, program: Program, dtype: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.real: int = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._program, self._dtype = program, dtype
        self._tensors: dict[op.Value, str] = {program.columns.x: "X"}

    def output(self, name: str, value: op.Value) -> onnx.ValueInfoProto:
        """Declare an output, in the shape that scikit-learn gives it."""
        shape: list[str | int] = ["rows", value.width] if value.width > 1 else ["rows"]
        classes, kind = self._program.classes, self.real
        if name == "label" and classes is not None:
            value = op.where(value < 0, len(classes), value)  # past the end, so the run fails
        tensor = self._tensor(value)
        if value.width == 1:
            tensor = self._node("Squeeze", tensor, self._whole([1]))
        if name == "label" and classes is not None:
            labels = self._constant(_labels(classes))
            kind = self.constants[-1].data_type
            positions = self._node("Cast", tensor, to=TensorProto.INT64)
            tensor = self._node("Gather", labels, positions, name=_NO_LABEL)
        self.nodes.append(helper.make_node("Identity", [tensor], [name]))
        return helper.make_tensor_value_info(name, kind, shape)

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator.lower()}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _constant(self, values: NDArray[Any], name: str = "constant") -> str:
        self.constants.append(numpy_helper.from_array(values, f"{name}_{len(self.constants)}_"))
        return self.constants[-1].name

    def _whole(self, values: ArrayLike) -> str:
        return self._constant(np.array(values, dtype=np.int64))

    def _tensor(self, value: op.Value) -> str:
        if value not in self._tensors:
            self._tensors[value] = self._build(value)
        return self._tensors[value]

    def _build(self, value: op.Value) -> str:
        node, tensor = self._node, self._tensor
        match value:
            case op.Input():
                return tensor(self._program.raw)
            case op.Constant():
                return self._constant(value.values.astype(self._dtype), value.name)
            case op.Named():
                return tensor(value.source)
            case op.Apply():
                spelling = FUNCTIONS[value.function].onnx
                if callable(spelling):
                    return tensor(spelling(*value.arguments))
                return node(spelling, *map(tensor, value.arguments))
            case op.Take():
                return node("Gather", tensor(value.source), self._whole(value.positions), axis=1)
            case op.Pick():
                positions = node("Cast", tensor(value.positions), to=TensorProto.INT64)
                return node("Gather", tensor(value.table), positions)
            case op.Join():
                return node("Concat", *map(self._for_each_row, value.parts), axis=1)
            case op.Reduce():
                shape = self._whole([0, value.groups, value.source.width // value.groups])
                groups = node("Reshape", tensor(value.source), shape)
                if value.kind == "sum":
                    return node("ReduceSum", groups, self._whole([2]), keepdims=0)
                if value.kind == "max":
                    return node("ReduceMax", groups, axes=[2], keepdims=0)
                return node("Cast", node("ArgMax", groups, axis=2, keepdims=0), to=self.real)
            case op.Compare(kind="dot"):
                # onnxruntime would fold a factor into a MatMul, in single precision.
                return node("Gemm", tensor(value.source), tensor(value.rows), transB=1)
            case op.Compare():
                return self._distances(value)
        assert isinstance(value, op.Composite)
        return tensor(value.plain())

    def _for_each_row(self, value: op.Value) -> str:
        if not isinstance(value, op.Constant):
            return self._tensor(value)
        shape = self._node("Concat", self._node("Shape", "X", end=1), self._whole([1]), axis=0)
        return self._node("Expand", self._tensor(value), shape)

    def _distances(self, value: op.Compare) -> str:
        """Compute distances from differences, which do not cancel; in blocks, to save memory."""
        points = value.rows.values.astype(self._dtype)
        x = self._node("Unsqueeze", self._tensor(value.source), self._whole([1]))
        count = min(-(-points.size // _BLOCK_CELLS), len(points), _MOST_BLOCKS)
        parts = []
        for block in np.array_split(points, count):
            gaps = self._node("Sub", x, self._constant(block, "points"))
            if value.kind == "l1":
                # onnxruntime has ReduceL1 for doubles only from 1.20 on.
                sizes = self._node("Abs", gaps)
                parts.append(self._node("ReduceSum", sizes, self._whole([2]), keepdims=0))
            else:
                parts.append(self._node("ReduceSumSquare", gaps, axes=[2], keepdims=0))
        return self._node("Concat", *parts, axis=1)


def _labels(classes: NDArray[Any]) -> NDArray[Any]:
    labels = classes.tolist()
    kinds = [(bool, np.bool_), (int, np.int64), (int, np.uint64), (float, np.float64)]
    for kind, dtype in kinds:
        if all(isinstance(plain(label), kind) for label in labels):
            with suppress(OverflowError):
                return np.array(labels, dtype)
    return np.array([str(label).encode(errors="backslashreplace") for label in labels], object)
