"""Comparing analysts, and comparing settings."""
