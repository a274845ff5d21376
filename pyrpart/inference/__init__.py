"""Statistics that know nothing of trees: intervals, confusion tables, concordance and regressions."""
