"""This module masks secrets in text."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any
from urllib.parse import quote, unquote

from tribunal.domain.text import encodable, shortened

MASK = "[redacted]"
LONGEST_TEXT = 8000
SHORTEST = 6
"""Masking anything shorter would shred ordinary words and numbers."""

_TOKEN = re.compile(r"[\w-]{16,}")
_PASSWORD = re.compile(r"://[^/\s:@]{0,200}:([^/\s]{1,200})@")
_LABELLED = re.compile(
    r"""(?i)((?:signature|x-bapi-sign|api[-_]?key|listen_?key|secret|password|authorization)"""
    r"""\\?["']?(?:=|:\s*\\?["'])(?:bearer\s)?|\bbearer\s)[\w.~+/=%-]{8,}"""
)

# The whole process shares one list, as it shares its logs. Longest first.
_secrets: list[str] = []


def spellings(secrets: Iterable[str]) -> list[str]:
    """List each way that the secrets may be written, including inside URLs, longest first."""
    found = set()
    for secret in secrets:
        parts = [secret, *_PASSWORD.findall(secret)]
        if "://" in secret:
            parts += _TOKEN.findall(secret)
        for part in parts:
            found |= {part, quote(part, safe=""), unquote(part), repr(part)[1:-1]}
    return sorted((part for part in found if len(part) >= SHORTEST), key=len, reverse=True)


def conceal(secrets: Iterable[str]) -> None:
    """From now on, `redact` masks these."""
    _secrets[:] = sorted({*_secrets, *spellings(secrets)}, key=len, reverse=True)


def redact(text: str) -> str:
    """Also masks what is derived from a secret or issued for one, such as a signature."""
    for secret in _secrets:
        text = text.replace(secret, MASK)
    text = _PASSWORD.sub(lambda url: url[0].replace(f":{url[1]}@", f":{MASK}@"), text)
    return _LABELLED.sub(rf"\1{MASK}", text)


def redacted(value: object) -> Any:
    """A copy that JSON can hold, with every text redacted and cut to a sane length."""
    match value:
        case None | int() | Decimal():
            return value
        case float():
            return float(value)
        case Mapping():
            return {redact(str(key)): redacted(item) for key, item in value.items()}
        case list() | tuple() | set() | frozenset():
            return [redacted(item) for item in value]
    return encodable(shortened(redact(str(value)), LONGEST_TEXT))
