"""This package talks to the Telegram Bot API. Only `client` imports the library."""
