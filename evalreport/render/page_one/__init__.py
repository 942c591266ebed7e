"""The decision for a reader who knows no statistics: what to do, how sure that is, and what it changes."""
