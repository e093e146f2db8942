"""Bytes into text."""

import io

import charset_normalizer

from teachset.errors import TeachingError

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}


def decode(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The file as UTF-8 with no byte-order mark, and the name of the encoding that it had."""
    # A table of numbers and symbols is not prose, so it is never rejected as too untidy.
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=[encoding] if encoding else list(_ENCODINGS),
        threshold=float("inf"),
        preemptive_behaviour=False,
        enable_fallback=False,
    ).best()
    if match is None:
        raise TeachingError(
            f"it is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Name its encoding "
            "with --encoding, or save it as CSV or .xlsx."
        )
    return str(match).removeprefix("\ufeff").encode(), _ENCODINGS.get(
        match.encoding, match.encoding
    )


def lines_of(data: bytes) -> io.TextIOWrapper:
    """The lines of UTF-8 text, under any line end, one at a time."""
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def count_lines(data: bytes) -> int:
    unended = not data.endswith((b"\n", b"\r"))
    return data.count(b"\n") + data.count(b"\r") - data.count(b"\r\n") + unended
