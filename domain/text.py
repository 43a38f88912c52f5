"""These functions make outside text safe to print and to store."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, *, lines: bool = False) -> str:
    """Replace control codes with spaces, so that text cannot drive a terminal or forge a line."""
    return _CONTROL.sub(lambda code: "\n" if lines and code[0] == "\n" else " ", text)


def one_line(text: str) -> str:
    """Collapse all whitespace to single spaces, and drop invisible characters."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


def shortened(text: str, longest: int) -> str:
    """Cut text to `longest` characters, the last of which then marks the cut."""
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def encodable(text: str) -> str:
    """Replace lone surrogates, which JSON can spell but UTF-8 cannot encode."""
    return text.encode(errors="replace").decode()
