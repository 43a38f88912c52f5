"""State, events and commands over MQTT."""
