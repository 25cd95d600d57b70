"""A thin file per command."""
