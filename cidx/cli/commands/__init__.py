"""One module for each command, which parses arguments and calls the API."""
