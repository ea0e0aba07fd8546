"""The run folder: stages, trial records and tables."""
