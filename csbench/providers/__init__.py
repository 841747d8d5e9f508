"""The speech-to-text systems under test. An adapter builds requests and parses replies.

Retries, the cache, reading files and timing are the runner's work.
"""
