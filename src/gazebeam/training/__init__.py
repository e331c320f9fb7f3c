"""Fitting models from data."""
