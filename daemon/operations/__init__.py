"""What runs beside the engine for its operator. None of it can delay a trade."""
