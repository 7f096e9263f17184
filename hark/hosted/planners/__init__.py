"""What chooses a hosted run's calls: a procedure or a model."""
