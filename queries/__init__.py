"""Everything that reads an index: from rows to answers."""
