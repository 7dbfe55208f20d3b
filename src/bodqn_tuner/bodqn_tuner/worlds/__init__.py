"""Worlds, and the episodes that are drawn in them."""
