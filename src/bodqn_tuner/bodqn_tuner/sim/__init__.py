"""The simulator, and the navigation task on top of it."""
