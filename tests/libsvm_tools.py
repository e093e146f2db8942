"""The real svm-train and svm-predict, for the tests that compare with them."""

import shlex
import shutil
import subprocess

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

needs_libsvm = pytest.mark.skipif(
    not (shutil.which("svm-train") and shutil.which("svm-predict")),
    reason="svm-train and svm-predict (Debian's libsvm-tools) are not installed",
)


def dump(path, X, y, zero_based=False):
    dump_svmlight_file(X, y, str(path), zero_based=zero_based)
    return path


def svm_train(rows, options):
    model = rows.with_suffix(".model")
    subprocess.run(["svm-train", "-q", *shlex.split(options), rows, model], check=True, timeout=60)
    return model


def svm_predict(model, X, zero_based=False, probabilities=False):
    rows = dump(model.with_suffix(".test"), X, np.zeros(len(X)), zero_based)
    answers = model.with_suffix(".answers")
    command = ["svm-predict", "-q", "-b", str(int(probabilities)), rows, model, answers]
    subprocess.run(command, check=True, timeout=60)
    return np.loadtxt(answers, skiprows=1)[:, 1:] if probabilities else np.loadtxt(answers)
