"""The functions behind the commands. TensorFlow is imported only once it is needed."""
