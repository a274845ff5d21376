"""Survival in the leaves: curves, tests and concordance."""
