"""One user job each, from file to file."""
