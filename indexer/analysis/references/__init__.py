"""Finding the data that code refers to, and making the rows of `data_references`."""
