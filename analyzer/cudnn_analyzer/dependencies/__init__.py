"""One reader for each format of manifest or lock file. Each yields requirements."""
