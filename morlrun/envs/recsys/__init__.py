"""The rules of fair recommendation."""
