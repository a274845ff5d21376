"""Fits that R saved."""
