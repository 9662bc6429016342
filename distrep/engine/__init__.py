"""Dask graphs over compiled kernels: the only part that runs tasks."""
