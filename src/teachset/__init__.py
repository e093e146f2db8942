"""Build a tiny training set from which an unchanged learner trains back to a given model.

The names in ``__all__`` are the public interface. Every other module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from teachset._util.version import __version__ as __version__

if TYPE_CHECKING:
    from teachset import plot
    from teachset._util.progress import Progress
    from teachset.checking.certify import certify
    from teachset.checking.verify import verify
    from teachset.condensing.verbs import condense, merge
    from teachset.errors import NotTeachable, TeachingError, ToleranceNotMet, UnsupportedModel
    from teachset.html import write_report
    from teachset.loading import load
    from teachset.models.libsvm.reading import read_libsvm
    from teachset.perceptron import KernelPerceptron
    from teachset.report import Bounds, Certificate, Report
    from teachset.teachers.exact import Exact
    from teachset.teachers.optimize import Optimize
    from teachset.teachers.select import Select
    from teachset.teachers.taylor import Taylor
    from teachset.teaching.dimension import teaching_dimension
    from teachset.teaching.verbs import curve, teach
    from teachset.teaching_set import TeachingSet


__all__ = [
    "Bounds",
    "Certificate",
    "Exact",
    "KernelPerceptron",
    "NotTeachable",
    "Optimize",
    "Progress",
    "Report",
    "Select",
    "Taylor",
    "TeachingError",
    "TeachingSet",
    "ToleranceNotMet",
    "UnsupportedModel",
    "certify",
    "condense",
    "curve",
    "load",
    "merge",
    "plot",
    "read_libsvm",
    "teach",
    "teaching_dimension",
    "verify",
    "write_report",
]

# Loaded on first use: scikit-learn takes seconds to import, and `--help` must not wait for it.
_MODULES = {
    "checking.certify": ["certify"],
    "checking.verify": ["verify"],
    "teaching.dimension": ["teaching_dimension"],
    "errors": ["NotTeachable", "TeachingError", "ToleranceNotMet", "UnsupportedModel"],
    "html": ["write_report"],
    "models.libsvm.reading": ["read_libsvm"],
    "perceptron": ["KernelPerceptron"],
    "report": ["Bounds", "Certificate", "Report"],
    "_util.progress": ["Progress"],
    "teachers.exact": ["Exact"],
    "teachers.optimize": ["Optimize"],
    "teachers.select": ["Select"],
    "teachers.taylor": ["Taylor"],
    "teaching.verbs": ["curve", "teach"],
    "teaching_set": ["TeachingSet"],
    "loading": ["load"],
    "condensing.verbs": ["condense", "merge"],
}


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("teachset.plot")
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"teachset.{module}"), name)
    raise AttributeError(f"module 'teachset' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
