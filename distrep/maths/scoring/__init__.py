"""Scores, reputations and the order of items, and the attacks on them."""
