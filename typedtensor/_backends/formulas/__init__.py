"""Turns a kernel that is written for arrays into a formula for one element, which a backend compiles."""
