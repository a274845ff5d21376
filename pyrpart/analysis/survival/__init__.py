"""Survival in the leaves: curves, the log-rank test and hazard ratios."""
