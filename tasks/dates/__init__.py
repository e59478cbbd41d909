"""From a date as people write it to YYYY-MM-DD."""
