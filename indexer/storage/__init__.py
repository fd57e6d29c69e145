"""Reading and writing an object's rows: identity, layers, transactions and bulk inserts."""
