"""Models in and out: saved files, fits saved by R, SQL and Graphviz."""
