"""Files, bags and text tables."""
