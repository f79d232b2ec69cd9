"""Finds the spans that name places."""
