"""Moved to ``pyrpart.methods.registry``."""

from pyrpart.methods.registry import choose_method

__all__ = ["choose_method"]
