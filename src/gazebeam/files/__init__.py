"""Streamed audio, tables and atomic output."""
