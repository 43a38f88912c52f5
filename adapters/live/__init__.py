"""Real orders through ccxt. What differs between venues is in `dialects`."""
