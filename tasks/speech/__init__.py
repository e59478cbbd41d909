"""From a recording to its words and their times."""
