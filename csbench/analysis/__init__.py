"""The table of trials in, a summary out: pooling, intervals, verdicts, robustness, enhancement."""
