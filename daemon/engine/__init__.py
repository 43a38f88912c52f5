"""The synchronous core: an event goes in; records, notices and requests come out."""
