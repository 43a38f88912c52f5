"""From a snapshot to what an analyst is shown: facts, levels, channels and context."""
