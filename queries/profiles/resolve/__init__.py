"""Resolving a recording's frames to objects, and attributing its samples to instructions."""
