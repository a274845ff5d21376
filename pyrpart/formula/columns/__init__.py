"""Reading the user's data, in whatever form, as R's vectors."""
