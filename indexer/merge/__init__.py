"""`cidx merge`: copying objects and saved profiles from other indexes."""
