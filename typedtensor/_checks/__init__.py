"""Run-time enforcement of the dtypes and sizes in annotations."""
