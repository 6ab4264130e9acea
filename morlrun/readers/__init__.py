"""The one reader of delimited files."""
