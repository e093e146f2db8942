"""A program as one C99 file."""

import re
from collections.abc import Sequence

from teachset.errors import TeachingError
from teachset.export.c_body import Body
from teachset.export.c_scope import FileScope
from teachset.export.student import Program
from teachset.wording import Words


def check_name(name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise TeachingError(
            Words("{c_name} starts the C functions' names; got {got!r:.60}.", got=name),
            "Use ASCII letters, digits and underscores, and start with a letter.",
        )


def c_source(program: Program, summary: Sequence[str], name: str, dtype: str) -> str:
    scope = FileScope(name, dtype)
    real, raw = scope.real, program.raw
    heads = {
        "label": f"int {name}_predict(const {real} *x)",
        "scores": f"void {name}_scores(const {real} *x, {real} *out)",
        "proba": f"void {name}_proba(const {real} *x, {real} *out)",
    }
    lines = Body(scope, program.columns.x, "x", raw).filling("out")
    functions = [_function(f"static void {name}_raw(const {real} *x, {real} *out)", lines)]
    for output, value in program.outputs.items():
        if value is program.given:
            lines = [f"    {name}_raw(x, out);"]
        else:
            body = Body(scope, program.given, "raw", value)
            lines = [f"    {real} raw[{raw.width}];", f"    {name}_raw(x, raw);", ""]
            lines += body.returning() if output == "label" else body.filling("out")
        functions.append(_function(heads[output], lines))

    comment = "\n".join(f" * {_inert(line)}".rstrip() for line in summary)
    prototypes = "\n".join(f"{heads[output]};" for output in program.outputs)
    parts = [f"/*\n{comment}\n */", "#include <math.h>", prototypes, *scope.tables]
    return "\n\n".join([*parts, *scope.helpers.values(), *functions]) + "\n"


def _function(head: str, lines: Sequence[str]) -> str:
    return "\n".join([head, "{", *lines, "}"])


def _inert(line: str) -> str:
    """Escape text, as JSON does, so that it cannot end a comment, start one, or make a trigraph."""
    line = line.replace("*/", r"*\/").replace("/*", r"/\u002a")
    return re.sub(r"(?<=\?)\?|\\$", lambda found: rf"\u{ord(found[0]):04x}", line)
