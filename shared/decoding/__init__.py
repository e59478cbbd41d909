"""Turning next-token probabilities into sequences, in ops that an export can hold."""
