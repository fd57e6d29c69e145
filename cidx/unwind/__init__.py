"""Call-frame information, for the indexer and the queries: its entries, their stored form and their rules."""
