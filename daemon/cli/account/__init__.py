"""Inspecting and controlling an account."""
