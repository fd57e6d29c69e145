"""`cidx import`: graphs, line maps and tables from other tools."""
