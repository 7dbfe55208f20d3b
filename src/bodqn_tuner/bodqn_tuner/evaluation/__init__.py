"""Driving episodes through `Navigator`, as the robot would, and scoring them."""
