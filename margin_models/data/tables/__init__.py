"""From a file's cells to features and labels."""
