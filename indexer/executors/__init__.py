"""Worker pools: inline, forked and external."""
