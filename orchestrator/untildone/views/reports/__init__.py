"""A run as a document: Markdown, HTML, JSON, JUnit, the receipt and the lessons."""
