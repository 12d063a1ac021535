"""What pages and workers do to the database and the data folder, by subject."""
