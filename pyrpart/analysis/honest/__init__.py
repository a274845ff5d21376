"""What can be said of a tree on the very rows that chose it."""
