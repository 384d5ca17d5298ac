"""Training data, losses and the two stages."""
