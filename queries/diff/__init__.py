"""Comparing two builds: which functions and kernels differ, by how much, and why."""
