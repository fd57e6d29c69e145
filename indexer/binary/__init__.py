"""Bounds-checked access to bytes: files, decompression, cursors and limits."""
