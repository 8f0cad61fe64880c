"""The public face of autograd."""
