"""Named values for prompts and claims, by source."""
