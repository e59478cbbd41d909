"""A label for a whole text: its sentiment, its topic, or whatever the data says."""
