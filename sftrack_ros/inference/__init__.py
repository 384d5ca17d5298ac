"""Runs a model on ONNX Runtime or torch."""
