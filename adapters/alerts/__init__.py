"""Messages to the owner, and the heartbeat."""
