"""From a user's files to training batches, without TensorFlow."""
