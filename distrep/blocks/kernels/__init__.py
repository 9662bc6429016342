"""Compiled steps on ids and packed columns. They know nothing of files or Dask."""
