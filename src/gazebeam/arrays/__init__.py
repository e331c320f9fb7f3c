"""Microphone arrays: the built-in head and measured ones."""
