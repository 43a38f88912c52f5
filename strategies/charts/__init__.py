"""The pictures that an analyst is shown."""
