"""The format-neutral records that readers give to the analyses and the pipeline."""
