"""What a market shows: candles, books, prints and contract terms."""
