"""Starting from a model in the Hugging Face format, without transformers or PyTorch."""
