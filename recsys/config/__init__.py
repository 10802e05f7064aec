"""Typed settings, read from recsys.toml."""
