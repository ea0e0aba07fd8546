"""Files to arrays: readers, splits and the schema."""
