"""Normalisation over features, channels or groups."""
