"""The search. Only `cluster`, `nodes` and `tuner` import Ray."""
