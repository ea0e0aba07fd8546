"""Deep Incremental Boosting and its baselines, `adaboost` and `single`."""
