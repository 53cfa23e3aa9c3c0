"""Records a live robot's topics as episodes, for the trainer."""
