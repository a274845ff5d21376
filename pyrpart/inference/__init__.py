"""Statistics that know nothing of trees: intervals, confusion tables and ROC curves."""
