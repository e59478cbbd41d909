"""A vector for each word, learnt from unlabelled text."""
