"""Settings: the sections, where their values come from, and the file that explains them."""
