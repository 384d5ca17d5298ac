"""Events, their encodings and the recordings that hold them."""
