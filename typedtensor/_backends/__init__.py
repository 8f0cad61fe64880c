"""Devices and their array libraries. Every NumPy and CuPy difference lives here."""
