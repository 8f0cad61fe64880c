"""Checkpoints: our own, which are safetensors files, and PyTorch's. All but `api` loads on first use."""
