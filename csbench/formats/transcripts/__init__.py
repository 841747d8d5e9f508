"""Reading transcript files, with a module for each format. `read.py` chooses among them."""
