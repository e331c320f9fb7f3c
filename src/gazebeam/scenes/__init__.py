"""Simulated listening situations: talkers, noise, rooms and listeners."""
