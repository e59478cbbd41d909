"""What the tasks have in common. Nothing in this package names a task."""
