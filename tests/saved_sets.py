"""Teaching sets put together by hand, for the tests of saving and of drawing."""

import json
import tempfile
from contextlib import contextmanager

import numpy as np
from sklearn.svm import SVC

from teachset import Report, TeachingSet, load


def make_set(**fields):
    fields.setdefault("X", np.array([[0.1, 0.2], [1.5, 0.25], [0.3, 1.0], [2.0, 1.75]]))
    fields.setdefault("y", np.array([1, 12, 1, 12]))
    fields.setdefault("report", Report(size=len(fields["y"])))
    fields.setdefault("_learner", SVC(C=10, gamma=0.5))
    return TeachingSet(**fields)


def reloaded(lesson, **options):
    with tempfile.TemporaryDirectory() as folder:
        lesson.save(folder)
        return load(folder, **options)


@contextmanager
def edit_manifest(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    yield manifest
    (folder / "manifest.json").write_text(json.dumps(manifest))
