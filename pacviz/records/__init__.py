"""What the stages make, and what a run stores."""
