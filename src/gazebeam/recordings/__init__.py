"""Recordings as labs have them: their files, their clocks, and enhancing them."""
