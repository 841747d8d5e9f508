"""Planning, scheduling, limiting, retrying and recording trials."""
