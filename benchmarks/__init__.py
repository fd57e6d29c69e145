"""cidx beside the tools that it replaces, on real inputs. See README.md."""
