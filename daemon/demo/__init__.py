"""The whole daemon on a simulated market and a fast clock."""
