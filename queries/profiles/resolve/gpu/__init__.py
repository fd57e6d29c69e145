"""Matching a GPU profile's code to the index, and attributing its memory stalls."""
