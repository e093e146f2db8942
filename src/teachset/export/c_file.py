"""A program as one C99 file."""

import re
import zlib
from collections.abc import Callable, Iterator, Sequence

from teachset.errors import TeachingError
from teachset.export.c_body import Body
from teachset.export.c_scope import FileScope
from teachset.export.functions import FUNCTIONS
from teachset.export.program import Input
from teachset.export.student import Program
from teachset.wording import Words

_INCLUDES = "#include <math.h>\n#include <stdint.h>"
_NO_FAST_MATH = """\
#if (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || defined(_M_FP_FAST)
#error "Fast math drops this file's tests for NaN and infinity. Add -fno-fast-math, or /fp:precise."
#endif"""
_SHORT_DOUBLES = """\
#if defined(__SIZEOF_DOUBLE__) && __SIZEOF_DOUBLE__ < 8
#pragma message("A double is a float here. Export in float32, which measures that rounding.")
#endif"""
_C_NAMES = """\
#if defined(__cplusplus) && !(defined(__INCLUDE_LEVEL__) && __INCLUDE_LEVEL__)
/* Compiled as C++, these link whether or not the caller declares them extern "C". */
namespace {name}_c_linkage {{
{functions}
}}
#endif"""


def check_name(name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise TeachingError(
            Words("{c_name} starts the C functions' names; got {got!r:.60}.", got=name),
            "Use ASCII letters, digits and underscores, and start with a letter.",
        )


def c_source(
    program: Program, summary: Callable[[str], Sequence[str]], name: str, dtype: str, header: bool
) -> str:
    """Write the file. ``summary`` makes its head comment from a sentence on its memory."""
    scope = FileScope(name, dtype)
    real, raw = scope.real, program.raw
    # In a header, each file that includes it gets its own copy of what it calls.
    linkage = "static inline " if header else ""
    heads = {
        "label": f"{linkage}int {name}_predict(const {real} *x)",
        "scores": f"{linkage}void {name}_scores(const {real} *x, {real} *out)",
        "proba": f"{linkage}void {name}_proba(const {real} *x, {real} *out)",
    }
    first, later = Body(scope, program.columns.x, "x", raw), [0]
    lines = first.filling("out")
    functions = [_function(f"static void {name}_raw(const {real} *x, {real} *out)", lines)]
    for output, value in program.outputs.items():
        if value is program.given:
            lines = [f"    {name}_raw(x, out);"]
        else:
            body = Body(scope, program.given, "raw", value)
            lines = [f"    {real} raw[{raw.width}];", f"    {name}_raw(x, raw);", ""]
            lines += body.returning() if output == "label" else body.filling("out")
            later.append(raw.width + body.n_variables)
        functions.append(_function(heads[output], lines))
    functions = [*_formulas(scope), *scope.helpers, *functions]

    prototypes = "\n".join(f"{heads[output]};" for output in program.outputs)
    parts = [_INCLUDES, _NO_FAST_MATH, *([_SHORT_DOUBLES] if real == "double" else [])]
    parts += [prototypes, *scope.tables.source(), *functions]
    if not header:
        twins = "\n".join(_c_twin(heads[output]) for output in program.outputs)
        parts.append(_C_NAMES.format(name=name, functions=twins))
    code = "\n\n".join(parts)
    if header:
        # Two models of one name must clash. With one guard, the second would vanish.
        guard = f"{name.upper()}_H_{zlib.crc32(code.encode()):08X}"
        code = f"#ifndef {guard}\n#define {guard}\n\n{code}\n\n#endif"
    stack = scope.dtype.itemsize * (first.n_variables + max(later))
    memory = (
        f"{scope.tables.n_bytes:,} bytes of tables, which stay in flash on AVR; {stack:,} bytes "
        "of stack for variables, and what a few nested calls need."
    )
    comment = "\n".join(f" * {_inert(line)}".rstrip() for line in summary(memory))
    return f"/*\n{comment}\n */\n\n{code}\n"


def _formulas(scope: FileScope) -> Iterator[str]:
    """Write the functions that math.h lacks, on AVR or everywhere, each after those it calls."""
    written: dict[str, str] = {}
    while waiting := sorted(scope.formulas.keys() - written.keys()):
        name, x = waiting[0], Input(1)
        function, called = FUNCTIONS[name], scope.formulas[name]
        assert callable(function.onnx)
        lines = Body(scope, x, "x", function.onnx(x), scalar=True).returning(scope.real)
        text = _function(f"static {scope.real} {called}({scope.real} x)", lines)
        if function.in_c == "not on AVR":
            own = f"#define {called} {function.c}{scope.suffix}"
            text = f"#ifdef __AVR__\n{text}\n#else\n{own}\n#endif"
        written[name] = text
    return (written[name] for name in FUNCTIONS if name in written)


def _function(head: str, lines: Sequence[str]) -> str:
    return "\n".join([head, "{", *lines, "}"])


def _c_twin(head: str) -> str:
    """Write a function of C linkage that calls the C++ function with this head."""
    name, arguments = head.split()[1].partition("(")[0], re.findall(r"\*(\w+)", head)
    return f'extern "C" {head} {{ return ::{name}({", ".join(arguments)}); }}'


def _inert(line: str) -> str:
    """Escape text, as JSON does, so that it cannot end a comment, start one, or make a trigraph."""
    line = line.replace("*/", r"*\/").replace("/*", r"/\u002a")
    return re.sub(r"(?<=\?)\?|\\$", lambda found: rf"\u{ord(found[0]):04x}", line)
