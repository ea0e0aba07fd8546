"""LogitBoost on histogram trees: binning, trees, codes and the boosting loop."""
