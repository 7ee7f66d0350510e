"""Plans the changes that make a cloud agree with a file."""
