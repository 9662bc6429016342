"""Compares the reputations of classes of raters, and harmonizes them."""
