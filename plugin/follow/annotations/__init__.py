"""Annotations: what they are as values, what value each stands for, and how a value is held to one."""
