"""The engine over past candles."""
