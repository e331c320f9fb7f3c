"""Signal processing on plain arrays. Knows nothing of files or methods."""
