"""Whether an analyst, or a choice of settings, did better than luck can explain."""
