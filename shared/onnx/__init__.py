"""The ONNX export: converting, quantising, writing and running it."""
