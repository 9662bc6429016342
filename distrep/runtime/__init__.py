"""What every job stands on: Dask, memory, storage and publishing."""
