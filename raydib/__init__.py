"""Search boosted ensembles for the best accuracy per training second."""

__version__ = "0.1.0"
