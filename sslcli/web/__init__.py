"""The page of `annotate --web`, and its server."""
