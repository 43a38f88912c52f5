"""This module names the daemon's parts in messages."""

_NOUNS = {
    "decisions": "decision making",
    "symbols": "choice of symbols",
    "telegram": "Telegram bot",
}


def describe_part(part: str) -> str:
    """A singular noun, as in "The exchange is failing"."""
    return _NOUNS.get(part, part)
