"""Moved to ``pyrpart.methods.intervals``."""

from pyrpart.methods.intervals import normal_quantile, upper_tail

__all__ = ["normal_quantile", "upper_tail"]
