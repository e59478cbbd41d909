"""Pretrained architectures in the Hugging Face format, without transformers or PyTorch.

Each is a file here and a line in `registry.py`. Tasks ask for one of the `protocols`.
"""
