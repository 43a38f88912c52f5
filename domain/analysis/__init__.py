"""What an analyst is shown, what it says, and what became of that."""
