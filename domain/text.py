"""Outside text, made harmless."""

import re

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, *, lines: bool = False) -> str:
    """Control codes become spaces, so that outside text cannot drive a terminal or forge a line."""
    return _CONTROL.sub(lambda code: "\n" if lines and code[0] == "\n" else " ", text)


def one_line(text: str) -> str:
    """Its words, a space apart, with nothing invisible among them."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


def encodable(text: str) -> str:
    """JSON can spell half of a surrogate pair, which no store, log or request can carry."""
    return text.encode(errors="replace").decode()
