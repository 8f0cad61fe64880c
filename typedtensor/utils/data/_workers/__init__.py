"""The processes that load batches ahead. They are imported by the first loader that has workers."""
