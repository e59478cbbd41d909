"""Text regression: a number for each text, such as the price of a listing."""
