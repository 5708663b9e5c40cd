"""Scenarios for the helm modules."""
