"""Choosing the next settings to try. Nothing here imports a learner."""
