"""This package lets an agent read an account, and give verdicts, over MCP."""
