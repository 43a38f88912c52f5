"""Commands that work on candle files."""
