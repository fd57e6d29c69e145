"""Operations on an existing index: check, remove, prune and saving profiles."""
