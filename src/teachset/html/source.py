"""A saved learner as Python source that needs only its own libraries."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from teachset.errors import TeachingError
from teachset.store import archives, classes
from teachset.store.values import Json, decode

# How the recipe reads each spelling in a frozen step. It holds only those that the steps use.
_CASES = {
    "tuple": ('{"tuple": items}', "tuple(rebuilt(items))"),
    "dict": ('{"dict": pairs}', "dict(rebuilt(pairs))"),
    "array": (
        '{"array": items, "dtype": dtype, "shape": shape}',
        "np.fromiter(rebuilt(items), dtype).reshape(shape)",
    ),
    "float": ('{"float": text}', "float(text)"),
    "NA": ('{"NA": _}', "pd.NA"),
    "named": ('{"named": name}', "pkgutil.resolve_name(name)"),
    "dtype": ('{"dtype": name}', "np.dtype(name)"),
    "slice": ('{"slice": parts}', "slice(*parts)"),
    "frozenset": ('{"frozenset": items}', "frozenset(items)"),
    "random_state": ('{"random_state": _}', "np.random.RandomState()"),
    "selector": (
        '{"selector": settings}',
        "make_column_selector(**{key: rebuilt(value) for key, value in settings.items()})",
    ),
}
_REBUILT = """
def rebuilt(item):
    match item:
        case list():
            return [rebuilt(part) for part in item]
{cases}
    return item
"""
_STEP = """\
        case {{"class": name, "settings": settings, "chosen": chosen}}:
            kind = {kinds}[name]
            step = kind(**{{key: rebuilt(settings[key]) for key in chosen}})
            vars(step).update({{key: rebuilt(v) for key, v in item.get("fitted", {{}}).items()}})
            return step"""
_ALIASES = {"np": "numpy", "pd": "pandas"}


class Source:
    """Writes expressions, and gathers the imports that they need."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.files = files
        self.modules: set[str] = set()
        self.imports: defaultdict[str, set[str]] = defaultdict(set)

    def with_imports(self, code: str) -> str:
        lines = [(name, f"import {name}") for name in sorted(self.modules)]
        lines += [(n, f"import {n} as {a}") for a, n in _ALIASES.items() if f"{a}." in code]
        for module, names in sorted(self.imports.items()):
            lines.append((module, f"from {module} import {', '.join(sorted(names))}"))
        lines.sort(key=lambda line: line[0] not in sys.stdlib_module_names)
        return "\n".join([*(text for _, text in lines), "", code])

    def expression(self, record: Json) -> str:
        """Write a record as Python. Unlike scikit-learn's own ``repr``, this keeps every digit."""
        match record:
            case {"frozen": position}:
                return f"{self._class('FrozenEstimator')}(frozen[{position}])"
            case {"file": file}:
                return self._skops(file)
            case {"class": "Pipeline", "settings": {"steps": list(steps)}}:
                lines = (f"    {self.expression(step)},\n" for step in steps)
                return f"{self._class('Pipeline')}([\n{''.join(lines)}])"
            case {"class": name, "settings": settings, "chosen": chosen}:
                return self._call(self._class(name), {key: settings[key] for key in chosen})
            case {"kernel": name, "settings": settings}:
                self.imports["sklearn.gaussian_process.kernels"].add(name)
                return self._call(name, settings)
            case {"named": name}:
                self.modules.add(name.rpartition(".")[0])
                return name
            case {"tuple": items}:
                inside = ", ".join(map(self.expression, items))
                return f"({inside},)" if len(items) == 1 else f"({inside})"
            case {"dict": pairs}:
                return f"{{{', '.join(': '.join(map(self.expression, pair)) for pair in pairs)}}}"
            case list():
                return f"[{', '.join(map(self.expression, record))}]"
        return _literal(decode(record))

    def rebuilder(self, frozen: list[Json]) -> str:
        """Write the function ``rebuilt``, which makes estimators of the frozen steps."""
        tags, kinds, cases = set(), set(), []
        for record in _records_in(frozen):
            if "file" in record:
                cases.append(_case(f'{{"file": {record["file"]!r}}}', self._skops(record["file"])))
            elif "class" in record:
                kinds.add(self._class(record["class"]))
            else:
                tags.add(next(iter(record)))
        if unknown := tags - _CASES.keys():
            raise TeachingError(f"A frozen step holds a {min(unknown)}, which only teachset reads.")
        if "named" in tags:
            self.modules.add("pkgutil")
        if "selector" in tags:
            self.imports["sklearn.compose"].add("make_column_selector")
        cases += [_case(*case) for tag, case in _CASES.items() if tag in tags]
        if kinds:
            table = ", ".join(f'"{name}": {name}' for name in sorted(kinds))
            cases.append(_STEP.format(kinds=f"{{{table}}}"))
        return _REBUILT.format(cases="\n".join(cases))

    def _class(self, name: str) -> str:
        self.imports[classes.nameable()[name]].add(name)
        return name

    def _call(self, name: str, settings: Mapping[str, Json]) -> str:
        return f"{name}({', '.join(f'{k}={self.expression(v)}' for k, v in settings.items())})"

    def _skops(self, file: str) -> str:
        import skops.io

        if archives.needs_teachset(self.files[file]):
            raise TeachingError("A frozen step holds a pandas object, which only teachset reads.")
        self.modules.add("skops.io")
        trusted = skops.io.get_untrusted_types(data=self.files[file])
        return f"skops.io.load({file!r}, trusted={trusted!r})"


def _case(pattern: str, value: str) -> str:
    return f"        case {pattern}:\n            return {value}"


def _records_in(item: Json) -> Iterator[dict[str, Json]]:
    """Yield every JSON object that spells a value or an estimator, at any depth."""
    if isinstance(item, list):
        for part in item:
            yield from _records_in(part)
    elif isinstance(item, dict):
        yield item
        if "chosen" in item:
            chosen = [item["settings"][key] for key in item["chosen"]]
            yield from _records_in([*chosen, *item.get("fitted", {}).values()])
        elif "selector" in item:
            yield from _records_in(list(item["selector"].values()))
        elif "random_state" not in item:
            yield from _records_in(list(item.values()))


def _literal(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"np.array({_literal(value.tolist())})"
    if isinstance(value, np.random.RandomState):
        return "np.random.RandomState()"
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if not isinstance(value, str | bytes | int | float | None):
        raise TeachingError(f"A setting holds a {type(value).__name__}, which only teachset reads.")
    return repr(value)
