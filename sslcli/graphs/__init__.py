"""The graph type and its builders."""
