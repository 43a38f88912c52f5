"""This package lets the owner read and command the daemon from a Telegram chat."""
