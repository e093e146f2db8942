"""The result of teaching."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray
from sklearn.base import clone, is_classifier

from teachset._util.arrays import Floats, Ints
from teachset._util.display import for_notebook
from teachset._util.estimators import train
from teachset.data.examples import checked_examples
from teachset.data.frames import Rows, take
from teachset.errors import NotTeachable, TeachingError
from teachset.export import svm_train
from teachset.models.opaque import check_learns_from_rows, seed_pins
from teachset.report import Report
from teachset.report.text import grids, summary
from teachset.store import saved
from teachset.store.folder import PathLike, Writer
from teachset.store.learner import Unopened
from teachset.store.preview import first_rows


@dataclass(frozen=True, eq=False, kw_only=True)
class TeachingSet:
    """A tiny training set, the learner that it is meant for, and how well it teaches.

    Made by `teach`, `curve`, `condense`, `merge`, `load` and `from_rows`.

    Attributes
    ----------
    X : ndarray or data frame of shape (n_rows, n_features)
        In the user's units, and a data frame of the user's kind if they gave one. Real rows
        stay sparse, or documents, if that is what they were.
    y : ndarray of shape (n_rows,) or (n_rows, n_outputs)
        The user's own labels.
    sample_weight : ndarray of shape (n_rows,) or None
        A condensed set always has them. A taught one has None unless ``weighted=True``.
    indices : ndarray of shape (n_rows,) or None
        From `Select`: each row's position in the ``X`` that was given.
    report : Report
    """

    X: Rows
    y: NDArray[Any]
    sample_weight: Floats | None = None
    indices: Ints | None = None
    report: Report
    _learner: Any
    _label_name: str = "label"
    _zero_based: bool = False
    _folder: str | None = None
    _method: Any = None
    """How a condensed set was made, as its manifest holds it."""

    @staticmethod
    def from_rows(X: Any, y: Any, learner: Any, *, sample_weight: Any = None) -> TeachingSet:
        """Make a set of your own rows, for `verify`, `write_report`, the plots, `save` and export.

        Nothing is fitted or measured, so its report has no figures.

        Parameters
        ----------
        X : array-like, sparse matrix or data frame of shape (n_rows, n_features)
            Rows, or documents.
        y : array-like of shape (n_rows,) or (n_rows, n_outputs)
        learner : estimator
            Any scikit-learn classifier or regressor. It is cloned, so the rows train all of a
            pipeline, but for steps in a ``FrozenEstimator``. A seed that is no number becomes 0.
        sample_weight : array-like of shape (n_rows,), optional

        Returns
        -------
        TeachingSet

        Raises
        ------
        UnsupportedModel
            If ``learner`` is no such estimator, or holds a frozen model, which no rows would train.
        """
        check_learns_from_rows(learner)
        rows = checked_examples(X, y, sample_weight, classes=is_classifier(learner))
        if is_classifier(learner) and len(set(rows.y.tolist())) < 2:
            raise TeachingError("y holds one class, and a classifier needs two.", "Add another.")
        seeds = seed_pins(learner)
        pinned = {name: f"{value!r}, because {why}" for name, (value, why) in seeds.items()}
        learner = clone(learner).set_params(**{name: value for name, (value, _) in seeds.items()})
        return TeachingSet(
            X=take(rows.X, slice(None)),
            y=rows.y.copy(),
            sample_weight=None if sample_weight is None else rows.weights.copy(),
            report=Report(size=len(rows), keeps="unknown", pinned=pinned),
            _learner=copy.deepcopy(learner),
        )

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        return f"<TeachingSet: {summary(self.report)}>"

    def _repr_html_(self) -> str:
        rows = first_rows(self.X, self.y, self.sample_weight, self._label_name, (8, 10))
        return for_notebook([*grids(self.report), rows])

    def learner(self) -> Any:
        """Return a new, unfitted estimator, with every setting that depends on the data pinned.

        A pipeline's earlier steps are frozen as they were fitted.

        Raises
        ------
        TeachingError
            If the set was loaded from a folder whose learner could not be opened.
        """
        if isinstance(self._learner, Unopened):
            raise TeachingError(self._learner.reason)
        # `clone` would share the frozen steps' state between copies.
        return copy.deepcopy(self._learner)

    def fit(self) -> Any:
        """Fit the learner to this set, with its weights, and return it: the student.

        Raises
        ------
        TeachingError
            If the learner cannot be fitted, as when the set's folder was damaged.
        """
        with blaming_the_set(self):
            student = train(self.learner(), self.X, self.y, self.sample_weight)
            if self._folder is not None:
                # Damage to a frozen link or threshold shows only when it is used.
                # Two rows, since some steps squeeze one into something else.
                getattr(student, "predict_proba", student.predict)(copy.deepcopy(self.X[:2]))
                student.predict(copy.deepcopy(self.X[:2]))
        return student

    def update(
        self, X: Any, y: Any, *, sample_weight: Any = None, size: int | None = None
    ) -> TeachingSet:
        """Return a new condensed set, which stands for this one's data and for these rows.

        The learner and the teacher stay the same. This set is not changed.

        Parameters
        ----------
        X, y, sample_weight
            The new rows, as for `condense`.
        size : int, optional
            A ceiling on the rows. By default this set's own or, if it was given neither a size
            nor a tolerance, as many as it has or as the model now calls for.

        Raises
        ------
        NotTeachable
            If this set is from `teach`, and so keeps a model and not its data.
        """
        raise not_condensed(self, "take new rows")

    def save(self, path: PathLike) -> None:
        """Write the set as a folder that `load` opens: ``rows.csv`` and ``manifest.json``.

        An interrupted save leaves the old set or the new one. Files that you added to the folder
        are kept.

        Parameters
        ----------
        path : str or path-like
            A new or empty folder, or one that holds an earlier set.

        Raises
        ------
        TeachingError
            If ``path`` holds anything else, or cannot be written.
        """
        save_folder(self, path, {})

    def to_libsvm(self, path: PathLike, *, zero_based: bool | None = None) -> str:
        """Write the rows in LIBSVM's format, and return the ``svm-train`` options for them.

        The learner must be an SVC or an SVR. A pipeline's steps are applied first, so the model
        that ``svm-train`` makes takes transformed rows. Labels that are not whole numbers are
        written as their positions in ``np.unique(y)``.

        Parameters
        ----------
        path : str or path-like
        zero_based : bool, optional
            Whether to count the features from 0. By default they count from 1, unless the target
            was a LIBSVM model that counts from 0.

        Returns
        -------
        str
            Such as ``"-s 0 -t 2 -g 0.2 -c 10.0 -e 0.001"``.
        """
        zero_based = self._zero_based if zero_based is None else zero_based
        return svm_train.export(
            Path(path), self.fit(), self.X, self.y, self.sample_weight, zero_based
        )

    def to_c(
        self,
        path: PathLike,
        *,
        name: str = "model",
        dtype: Literal["float64", "float32"] = "float64",
    ) -> None:
        """Write the student, with its frozen steps, as one C99 file that C++ can call too.

        The file's first comment lists its memory, columns, categories, classes and measured error.

        Parameters
        ----------
        path : str or path-like
            A name that ends in ``.h`` or ``.hpp`` gives a header that stands alone.
        name : str, default="model"
            The functions are ``<name>_scores``, for a classifier ``<name>_predict``, and for one
            with probabilities ``<name>_proba``.
        dtype : {"float64", "float32"}, default="float64"
            With "float32" the arguments, the tables and the arithmetic are all ``float``.

        Raises
        ------
        UnsupportedModel
            If a step or the learner cannot be exported. Nothing is written.

        Warns
        -----
        UserWarning
            If rounding moves the answers, on the set's rows and rows near them.
        """
        from teachset.export.ship import Exporter

        Exporter(self.fit, self.X, self.report, dtype).write_c(Path(path), name)

    def to_onnx(self, path: PathLike, *, dtype: Literal["float64", "float32"] = "float64") -> None:
        """Write the student, with its frozen steps, as an ONNX model. Needs the ``onnx`` extra.

        The input ``X`` has shape (n_rows, n_features). The outputs are a classifier's ``label``,
        then ``scores``, then any ``probabilities``. It raises and warns as `to_c` does.

        Parameters
        ----------
        path : str or path-like
        dtype : {"float64", "float32"}, default="float64"
            The type of the input and of all the arithmetic.
        """
        from teachset.export.ship import Exporter

        Exporter(self.fit, self.X, self.report, dtype).write_onnx(Path(path))


def not_condensed(teaching_set: TeachingSet, what: str) -> NotTeachable:
    name = "A set" if teaching_set._folder is None else f"The set in {teaching_set._folder}"
    why = "that teach made keeps a model and not its data"
    if teaching_set.report.keeps == "unknown":
        why = "that from_rows made is not known to stand for any data"
    return NotTeachable(
        f"{name} {why}, so it cannot {what}.",
        "Make it with condense, from the rows and their true labels.",
    )


@contextmanager
def blaming_the_set(teaching_set: TeachingSet) -> Iterator[None]:
    """Report whatever goes wrong while a set's learner is fitted as a `TeachingError`."""
    try:
        yield
    except (TeachingError, Warning, MemoryError):
        raise
    except Exception as error:  # An altered setting or step can fail in any way.
        why = str(error).strip().partition("\n")[0].removesuffix(".")
        remedy = "Use the rows and labels as they were taught."
        if teaching_set.report.keeps == "unknown":
            remedy = "Give from_rows rows, labels and weights that the learner takes."
        elif (folder := teaching_set._folder) is not None:
            remedy = f"{folder} may be damaged. Restore the folder from a copy, or teach again."
        raise TeachingError(f"The learner cannot be fitted to this set: {why}.", remedy) from error


def save_folder(teaching_set: TeachingSet, path: PathLike, extras: Mapping[str, Writer]) -> None:
    """Save a set with more files. Each of ``extras`` writes the temporary path that it is given."""
    parts = saved.Parts(
        X=teaching_set.X,
        y=teaching_set.y,
        sample_weight=teaching_set.sample_weight,
        indices=teaching_set.indices,
        report=teaching_set.report,
        _learner=teaching_set._learner,
        _label_name=teaching_set._label_name,
        _zero_based=teaching_set._zero_based,
        _folder=teaching_set._folder,
        _method=teaching_set._method,
    )
    saved.save(parts, path, extras)
