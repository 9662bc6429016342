"""Formulas on arrays and numbers, with no knowledge of files or Dask."""
