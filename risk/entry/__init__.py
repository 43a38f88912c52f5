"""From a verdict to an order: its prices, its odds and its size."""
