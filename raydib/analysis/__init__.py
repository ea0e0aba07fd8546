"""From result tables to a decision. Reads tables and stored predictions, and trains nothing."""
