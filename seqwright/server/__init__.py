"""The HTTP server: an endpoint, TensorFlow Serving's REST routes, a playground and a review."""
