"""The tokenizers of pretrained models: plain data in `specs`, and TensorFlow ops that apply it."""
