"""The formulas that stand in for the operators that ONNX lacks, against numpy and scipy."""

import numpy as np
import pytest

from teachset.export.columns import Inputs
from teachset.export.functions import FUNCTIONS
from teachset.export.interpreter import run
from teachset.export.program import Input
from teachset.export.student import Program

SIZES = np.geomspace(1e-20, 30, 500)
SIGNED, TAILS = np.concatenate([-SIZES, [0], SIZES]), np.geomspace(1e-7, 0.49, 500)


@pytest.mark.parametrize(
    ("name", "x", "floor"),
    [
        ("log1p", np.append(SIGNED[SIGNED > -1], 1e300), 0),
        ("expm1", np.append(SIGNED, [-800, 700]), 0),
        ("arcsinh", np.append(SIGNED, [1e200, -1e9]), 0),
        ("sinh", SIGNED, 0),
        ("normal_cdf", np.linspace(-12, 12, 999), 1e-19),
        ("normal_quantile", np.concatenate([TAILS, [0.5], 1 - TAILS]), 1e-13),
    ],
)
def test_a_formula_equals_its_function(name, x, floor):
    row, function = Input(1), FUNCTIONS[name]
    program = Program(Inputs(row), function.onnx(row), given := Input(1), {"y": given}, None)
    found = run(program, x[:, None], "float64")["y"].ravel()
    np.testing.assert_allclose(found, function.numpy(x), rtol=1e-12, atol=floor)
