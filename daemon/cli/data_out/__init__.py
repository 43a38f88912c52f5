"""These commands hand an account's data to other programs."""
