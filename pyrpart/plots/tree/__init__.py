"""Pictures of the tree itself."""
