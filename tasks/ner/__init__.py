"""Named entities and other tags on tokens."""
