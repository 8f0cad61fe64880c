"""The tensor, its classes, operator dispatch and autograd."""
