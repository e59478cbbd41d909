"""`python evaluate.py ...` is `seqwright evaluate ...`."""

from seqwright.cli.evaluate import evaluate

if __name__ == "__main__":
    evaluate()
