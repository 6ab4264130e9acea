"""Commands that answer a question by asking for jobs, or by reading stored policies."""
