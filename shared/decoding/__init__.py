"""Beam search and sampling, in ops that can be exported."""
