"""Neural learners.

`NAME.py` holds an algorithm's settings and imports no torch, so that a mistake is reported at once.
It names the one file that holds the update.
"""
