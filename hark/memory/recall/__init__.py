"""What a run is told before it begins."""
