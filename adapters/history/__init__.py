"""Files of past candles, funding, sentiment and verdicts."""
