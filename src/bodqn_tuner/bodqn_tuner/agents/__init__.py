"""Learners, and running one as a trial."""
