"""Reading a dataset in any layout. `read.py` chooses the reader."""
