"""Getting one request answered: over HTTP, as a polled job, on a websocket or by a local model."""
