"""Log lines: what goes into them, where they go, and reading them back."""
