"""Sessions, object selection, result records and user-supplied SQL, shared by all queries."""
