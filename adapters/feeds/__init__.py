"""The world beyond the exchange: news, forums, sentiment and fundamentals."""
