"""Pictures of a fit, in matplotlib."""
