"""`python train.py ...` is `seqwright train ...`."""

from seqwright.cli.train import train

if __name__ == "__main__":
    train()
