"""Labels, scores and reports."""
