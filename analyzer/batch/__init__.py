"""Analysis of many captures, on this machine's cores or a Dask cluster. docs/batch.md is its manual."""
