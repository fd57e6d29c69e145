"""Following hardware trace through the code that an index stores."""
