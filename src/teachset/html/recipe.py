"""The few lines of Python that retrain the student from a saved folder, without teachset."""

from collections.abc import Collection
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.pipeline import Pipeline

from teachset._util.estimators import needs_routing, weighted_parts
from teachset.data.frames import Rows, columns
from teachset.html.source import Source
from teachset.store import containers, learner, rows
from teachset.store.containers import columns_of, is_documents
from teachset.store.folder import MANIFEST, ROWS
from teachset.teaching_set import TeachingSet

_SPARSE = """\
lines = io.BytesIO("".join(f"0 {{cell}}\\n" for cell in rows.iloc[:, 0]).encode())
X, _ = load_svmlight_file(lines, n_features={width}, dtype=np.{dtype}, zero_based=True)
X = {kind}((X.data, X.indices.astype("int32"), X.indptr.astype("int32")), X.shape)"""


def recipe(lesson: TeachingSet) -> str:
    """Write code that, when run in the set's folder, leaves the fitted student in ``model``."""
    model = lesson.learner()
    saved = learner.describe(model)
    source = Source(saved.files)
    body = _reading(lesson, source)
    if saved.frozen:
        source.imports["pathlib"].add("Path")
        source.modules.add("json")
        body.append(source.rebuilder(saved.frozen))
        body.append(f'frozen = rebuilt(json.loads(Path("{MANIFEST}").read_text())["frozen"])')
    body.append(f"model = {source.expression(saved.learner)}")
    body += ["model.fit(X, y)"] if lesson.sample_weight is None else _weighted_fit(model, source)
    return source.with_imports("\n".join(body))


def _weighted_fit(model: Any, source: Source) -> list[str]:
    """Return the code that brings the weights through any pipeline and wrappers."""
    last, name = model, ""
    while isinstance(last, Pipeline):
        name, last = f"{name}{last.steps[-1][0]}__", last.steps[-1][1]
    if not needs_routing(last):
        name += "sample_weight"
        argument = f"{name}=weights" if name.isidentifier() else f"**{{{name!r}: weights}}"
        return [f"model.fit(X, y, {argument})"]
    source.modules.add("sklearn")
    weighted = set(map(id, weighted_parts(last)))
    paths = [path for path, part in model.get_params().items() if id(part) in weighted]
    return [
        "with sklearn.config_context(enable_metadata_routing=True):",
        *(f"    model.get_params()[{p!r}].set_fit_request(sample_weight=True)" for p in paths),
        "    model.fit(X, y, sample_weight=weights)",
    ]


def _csv_options(names: list[str], cells: dict[str, Any], texts: Collection[str]) -> list[str]:
    """Write the arguments with which pandas reads rows.csv as it was written."""
    # Python reads every digit of a number, which pandas' own parser may not.
    decimals = [
        position
        for position, name in enumerate(names)
        if name not in cells or {type(value) for value in cells[name]} - {type(None)} == {float}
    ]
    whole = decimals == list(range(len(decimals)))
    places = f"range({len(decimals)})" if whole else repr(decimals)
    converters = f'converters=dict.fromkeys({places}, lambda cell: float(cell or "nan"))'
    options = [converters] if decimals else []
    if any(rows.guard(name) != name for name in names):
        options.append(f"header=0, names={names!r}")
    if texts:
        options += [
            f"dtype=dict.fromkeys({list(texts)!r}, str)",
            'keep_default_na=False, na_values=""',
        ]
    return options


def _reading(lesson: TeachingSet, source: Source) -> list[str]:
    X, y, width = lesson.X, lesson.y, len(rows.feature_names(lesson.X))
    weighted = lesson.sample_weight is not None
    names = rows.header(X, y, weighted, lesson._label_name)
    # Only columns that are not plain numbers need a closer look.
    numeric = isinstance(X, np.ndarray) and X.dtype.kind in "biuf"
    cells = dict(zip(names, [] if numeric else columns_of(X), strict=False))
    cells |= dict(zip(names[width + weighted :], columns_of(y), strict=True))
    texts = {name: [v for v in column if isinstance(v, str)] for name, column in cells.items()}
    texts = {name: column for name, column in texts.items() if column}

    options = _csv_options(names, cells, texts)
    lines = ["rows = pd.read_csv(", *(f"    {item}," for item in [f'"{ROWS}"', *options]), ")"]
    for name, column in texts.items():
        place = f"rows[{name!r}]"
        if any(rows.guard(text) != text for text in column):
            lines.append(f"""{place} = {place}.str.removeprefix("'")""")
        if any(value is None for value in cells[name]):
            lines.append(f"{place} = {place}.astype(object).where({place}.notna(), None)")

    labels = "-1" if y.ndim == 1 else f"-{y.shape[1]}:"
    lines += [_features(X, names[:width], source), f"y = rows.iloc[:, {labels}].to_numpy()"]
    if weighted:
        lines.append(f"weights = rows.iloc[:, {width}].to_numpy(copy=True)")
    return lines


def _features(X: Rows, names: list[str], source: Source) -> str:
    """Return the code that takes ``X`` from the columns of ``rows`` that have these names."""
    features = f"X = rows.iloc[:, :{len(names)}]"
    if sparse.issparse(X):
        kind = containers.describe(X)["kind"]
        source.modules.add("io")
        source.imports["scipy.sparse"].add(kind)
        source.imports["sklearn.datasets"].add("load_svmlight_file")
        dtype = "float32" if X.dtype == np.float32 else "float64"
        features = _SPARSE.format(width=X.shape[1], dtype=dtype, kind=kind)
    elif is_documents(X):
        features = "X = rows.iloc[:, 0].tolist()"
    elif (own := columns(X)) is None:
        features += ".to_numpy()"
    elif own != names:
        features += f".set_axis({own!r}, axis=1)"
    return features
