"""Pictures of events and tracks."""
