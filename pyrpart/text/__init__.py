"""A model as text: printouts, labels and rules."""
