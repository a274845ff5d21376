"""A tree as a SQL query."""
