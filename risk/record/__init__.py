"""The track record: how forecasts ended, and the trust that they earn."""
