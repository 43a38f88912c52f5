"""What Tribunal says of its decisions, trades and record, in words that every front end shares."""
