"""NeMo's English text normalisation, run on no more of a text than it could change."""
