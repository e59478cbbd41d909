"""The HTML report: a shell that every task fills with a few kinds of block."""
