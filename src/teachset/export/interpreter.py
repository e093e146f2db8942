"""Run a program with numpy in either precision, adding in the order that the C file does."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from teachset._util.arrays import Floats
from teachset.export import program as op
from teachset.export.functions import FUNCTIONS
from teachset.export.student import Program


def run(program: Program, X: Floats, dtype: str) -> dict[str, Floats]:
    """Evaluate a program in numpy. Each output has shape (n_rows, width)."""

    @cache
    def values(value: op.Value) -> NDArray[Any]:
        return np.broadcast_to(computed(value), (len(X), value.width))

    def computed(value: op.Value) -> NDArray[Any]:
        match value:
            case op.Input():
                return values(program.raw) if value is program.given else X.astype(dtype)
            case op.Constant():
                return value.values.astype(dtype)
            case op.Named():
                return values(value.source)
            case op.Apply():
                return FUNCTIONS[value.function].numpy(*map(values, value.arguments))
            case op.Take():
                return values(value.source)[:, value.positions]
            case op.Pick():
                return computed(value.table)[values(value.positions).astype(int)]
            case op.Join():
                return np.hstack([values(part) for part in value.parts])
            case op.Reduce():
                groups = values(value.source).reshape(len(X), value.groups, -1)
                if value.kind == "sum":
                    return groups.cumsum(axis=2)[:, :, -1]
                return getattr(groups, value.kind)(axis=2).astype(dtype)
            case op.Compare():
                total = np.zeros((len(X), value.width), dtype)
                for block in value.blocks:
                    given = values(value.source).T[block.columns, :, None]
                    for x, z in zip(given, block.values(dtype).T, strict=True):
                        total += x * z if value.kind == "dot" else abs(x - z) ** int(value.kind[1])
                return total
        assert isinstance(value, op.Composite)
        return values(value.plain())

    # Both sides of a "where" are computed, whether or not they are defined.
    with np.errstate(all="ignore"):
        outputs = {name: values(value) for name, value in program.outputs.items()}
    values.cache_clear()
    return outputs
