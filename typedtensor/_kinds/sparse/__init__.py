"""Sparse tensors in the COO, CSR, CSC, BSR and BSC layouts."""
