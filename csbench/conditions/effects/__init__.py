"""The signal processing. An effect takes a `Rendering` and an `Action`, and gives a `Rendering`."""
