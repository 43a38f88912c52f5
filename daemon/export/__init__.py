"""This package writes an account's trades, fills and verdicts to files."""
