"""Setting up and starting the daemon."""
