"""A saved result in; HTML, PDF, CSV, Markdown, JUnit and DVC metrics out."""
