"""The web pages that a running daemon serves."""
