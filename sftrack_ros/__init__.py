"""Follow one object in an event camera's stream."""
