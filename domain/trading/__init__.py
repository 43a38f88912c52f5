"""What is sent to a venue, what comes back, and the books kept from it."""
