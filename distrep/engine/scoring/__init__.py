"""Passes over the blocks, which give scores and reputations."""
