"""Writing, checking and running the SavedModel."""
