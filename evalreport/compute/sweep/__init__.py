"""From a score column to the corners of its curves."""
