"""Real `kill -9`s of a live trading process on the simulator: `python -m tests.kills`."""
