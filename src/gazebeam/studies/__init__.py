"""Comparing methods across scenes or recordings, and the papers' experiments."""
