"""One position: its orders, its stop, and its agreement with the venue."""
