"""The socket by which commands reach a running daemon."""
