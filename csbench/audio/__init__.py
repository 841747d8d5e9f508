"""Audio files and signals: hashing, decoding, encoding, filters and measures of quality."""
