"""Choosing the parts of a daemon from the settings, starting it, and stopping it."""
