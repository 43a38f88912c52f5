"""What the gate asks of an entry. Each rule returns its numbers."""
