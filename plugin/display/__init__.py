"""What the command, the editor and the notebook show of a report."""
