"""Stored trials and their dispatch. Nothing here imports a learner."""
