"""The cache, which keeps what was paid for, and the results folder, which stands alone."""
