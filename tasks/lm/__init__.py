"""A language model: it continues a text, and says how likely a text is."""
