"""From a sentence in one language to the sentence in another."""
