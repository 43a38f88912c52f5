"""The real trader, engine and store on a virtual clock, against a venue that misbehaves."""
