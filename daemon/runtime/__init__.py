"""The shell that does the waiting for the engine."""
