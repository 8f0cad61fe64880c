"""Checkpoints, as safetensors files."""
