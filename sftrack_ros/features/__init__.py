"""From events to a model's inputs, for training and tracking alike."""
