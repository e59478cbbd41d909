"""The run folder: its files, its formats, and the model in it."""
