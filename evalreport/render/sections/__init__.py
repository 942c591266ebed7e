"""One module for each section of the report. Its `build` gives the section's template what to show, or None."""
