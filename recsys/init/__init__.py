"""`recsys init`: from a shop's own files to a commented config."""
