"""What the commands do. Each module reads as its algorithm."""
