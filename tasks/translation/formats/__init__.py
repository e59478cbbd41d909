"""Localisation formats: each file finds a format's texts, and writes their translations."""
