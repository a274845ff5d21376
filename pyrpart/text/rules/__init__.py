"""A tree as rules, one for each leaf."""
