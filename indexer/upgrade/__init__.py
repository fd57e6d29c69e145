"""`cidx upgrade`, and the corrections to stored rows that each format needs."""
