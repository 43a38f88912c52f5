"""`tribunal doctor`: everything that a run needs, tried one part at a time."""
