"""The work that `peers.py` times."""
