"""The few lines of Python that retrain the student from a saved folder, without teachset."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from teachset.data.frames import columns, is_frame
from teachset.store import learner, rows
from teachset.store.containers import columns_of
from teachset.store.folder import MANIFEST, ROWS
from teachset.store.values import PROCESS_KERNELS, Json, decode_all
from teachset.teaching_set import TeachingSet

Imports = defaultdict[str, set[str]]

_RESTORE = f'''
def plain(item):
    if "array" in item:
        return np.array(item["array"], item["dtype"]).reshape(item["shape"])
    return float(item["float"]) if "float" in item else item

def fitted(step, position):
    saved = json.loads(Path("{MANIFEST}").read_text(), object_hook=plain)
    vars(step).update(saved["learner"]["steps"][position]["fitted"])
    return step
'''


def recipe(lesson: TeachingSet) -> str:
    """Code that leaves the fitted student in ``model``, when it is run in the set's folder."""
    imports: Imports = defaultdict(set)
    record, files = learner.describe(lesson.learner())
    body, parts = _reading(lesson), [*record["steps"], record]
    steps = [_step(part, position, files, imports) for position, part in enumerate(parts)]
    plain = ["import pandas as pd"]
    if any("fitted" in part for part in parts):
        body.append(_RESTORE)
        plain = ["import json", "from pathlib import Path", *plain]
    if "name" in record:
        imports["sklearn.pipeline"].add("Pipeline")
        pairs = (
            f"    ({part['name']!r}, {step})," for part, step in zip(parts, steps, strict=True)
        )
        body += ["model = Pipeline([", *pairs, "])"]
    else:
        body.append(f"model = {steps[0]}")
    prefix = f"{record['name']}__" if "name" in record else ""
    weights = f"{prefix}sample_weight"
    weights = f", {weights}=weights" if weights.isidentifier() else f", **{{{weights!r}: weights}}"
    body.append(f"model.fit(X, y{weights * (lesson.sample_weight is not None)})")

    code = "\n".join(body)
    plain[-1:-1] = ["import numpy as np"] * ("np." in code)
    plain += ["import skops.io"] * bool(files)
    named = [f"from {name} import {', '.join(sorted(imports[name]))}" for name in sorted(imports)]
    return "\n".join([*plain, *named, "", code])


def _reading(lesson: TeachingSet) -> list[str]:
    X, y, width = lesson.X, lesson.y, lesson.X.shape[1]
    weighted = lesson.sample_weight is not None
    names = rows.header(X, y, weighted, lesson._label_name)
    # Only columns that are not plain numbers need a closer look.
    numeric = not is_frame(X) and X.dtype.kind in "biuf"
    cells = dict(zip(names, [] if numeric else columns_of(X), strict=False))
    cells |= dict(zip(names[width + weighted :], columns_of(y), strict=True))
    texts = {name: [v for v in column if isinstance(v, str)] for name, column in cells.items()}
    texts = {name: column for name, column in texts.items() if column}

    # Python reads every digit of a number, which pandas' own parser may not.
    decimals = [
        position
        for position, name in enumerate(names)
        if name not in cells or {type(value) for value in cells[name]} - {type(None)} == {float}
    ]
    whole = decimals == list(range(len(decimals)))
    places = f"range({len(decimals)})" if whole else repr(decimals)
    options = [f'converters=dict.fromkeys({places}, lambda cell: float(cell or "nan"))']
    options *= bool(decimals)
    if any(rows.guard(name) != name for name in names):
        options.append(f"header=0, names={names!r}")
    if texts:
        options += [
            f"dtype=dict.fromkeys({list(texts)!r}, str)",
            'keep_default_na=False, na_values=""',
        ]
    lines = ["rows = pd.read_csv(", *(f"    {item}," for item in [f'"{ROWS}"', *options]), ")"]
    for name, column in texts.items():
        place = f"rows[{name!r}]"
        if any(rows.guard(text) != text for text in column):
            lines.append(f"""{place} = {place}.str.removeprefix("'")""")
        if any(value is None for value in cells[name]):
            lines.append(f"{place} = {place}.astype(object).where({place}.notna(), None)")

    own = columns(X)
    features = f"rows.iloc[:, :{width}]"
    if own is None:
        features += ".to_numpy()"
    elif own != names[:width]:
        features += f".set_axis({own!r}, axis=1)"
    labels = "-1" if y.ndim == 1 else f"-{y.shape[1]}:"
    lines.append(f"X, y = {features}, rows.iloc[:, {labels}].to_numpy()")
    return lines + [f"weights = rows.iloc[:, {width}].to_numpy(copy=True)"] * weighted


def _step(part: Json, position: int, files: Any, imports: Imports) -> str:
    name = part["class"]
    if name == "passthrough":
        return repr(name)
    if "file" in part:
        import skops.io

        trusted = skops.io.get_untrusted_types(data=files[part["file"]])
        code = f"skops.io.load({part['file']!r}, trusted={trusted!r})"
    else:
        imports[(learner.LEARNERS | learner.STEPS)[name]].add(name)
        settings = decode_all({key: part["settings"][key] for key in part["chosen"]})
        code = _call(name, settings, imports)
        if part["frozen"]:
            code = f"fitted({code}, {position})"
            code += f".set_output(transform={part['output']!r})" if part["output"] else ""
    if not part["frozen"]:
        return code
    imports["sklearn.frozen"].add("FrozenEstimator")
    return f"FrozenEstimator({code})"


def _call(name: str, settings: dict[str, Any], imports: Imports) -> str:
    return f"{name}({', '.join(f'{k}={_literal(v, imports)}' for k, v in settings.items())})"


def _literal(value: Any, imports: Imports) -> str:
    """Unlike scikit-learn's own ``repr``, this keeps every digit."""
    if type(value) in PROCESS_KERNELS.values():
        imports["sklearn.gaussian_process.kernels"].add(type(value).__name__)
        return _call(type(value).__name__, value.get_params(deep=False), imports)
    if isinstance(value, np.ndarray):
        return f"np.array({_literal(value.tolist(), imports)})"
    if isinstance(value, np.random.RandomState):
        return "np.random.RandomState()"
    if isinstance(value, list):
        return f"[{', '.join(_literal(item, imports) for item in value)}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{k!r}: {_literal(v, imports)}' for k, v in value.items())}}}"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    return repr(value)
