"""From bags, CSV logs and live messages to evenly spaced frames of numbers."""
