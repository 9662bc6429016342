"""Packs, numbers and folds columns of ids and ratings."""
