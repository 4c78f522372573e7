"""Training: one loop for four stages, on one or many processes."""
