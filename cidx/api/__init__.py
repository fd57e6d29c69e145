"""The library's interface: `Index`, and the functions that need both the indexer and the queries."""
