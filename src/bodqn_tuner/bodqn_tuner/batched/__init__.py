"""Training many DQNs on the navigation task at once, on a GPU."""
