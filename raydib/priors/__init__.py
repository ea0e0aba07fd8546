"""Sources of prior knowledge, and the mixture of a prior with any model."""
