"""The declarations, by subject. `catalogue` lists these modules."""
