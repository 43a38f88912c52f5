"""Exchanges through ccxt: the client, its failures, and public market data."""
