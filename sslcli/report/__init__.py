"""The HTML page that pictures a labeled table."""
