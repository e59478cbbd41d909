"""Machine translation with encoder-decoder models."""
