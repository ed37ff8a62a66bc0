"""Running on a Dask cluster: finding the files, one schema for them, tasks and output."""
