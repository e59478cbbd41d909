"""A sentence that describes a picture."""
