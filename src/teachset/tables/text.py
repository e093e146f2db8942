"""Bytes into text."""

import io
import math

import charset_normalizer

from teachset.errors import TeachingError

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


def decode(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The file as UTF-8 with no byte-order mark, and the name of the encoding that it had."""
    try:
        text, name = _detect(data) if encoding is None else (data.decode(encoding), encoding)
        return text.removeprefix("\ufeff").encode(), name
    except (LookupError, UnicodeError) as error:
        raise TeachingError(f"--encoding does not fit it: {error}.") from error


def _detect(data: bytes) -> tuple[str, str]:
    # The library scores prose. A table is not prose, so our order of encodings decides instead.
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    if not matches:
        raise TeachingError(
            "it is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with --encoding, "
            "or save it as CSV or .xlsx."
        )
    match = min(matches, key=lambda match: list(_ENCODINGS).index(match.encoding))
    return str(match), _ENCODINGS[match.encoding]


def lines_of(data: bytes) -> io.TextIOWrapper:
    """The lines of UTF-8 text, under any line end, one at a time."""
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def count_lines(data: bytes) -> int:
    unended = not data.endswith((b"\n", b"\r"))
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n") + unended
