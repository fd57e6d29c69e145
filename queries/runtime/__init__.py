"""Translating run-time addresses, return addresses and samples to indexed instructions."""
