"""A tree as one web page that its reader can explore."""
