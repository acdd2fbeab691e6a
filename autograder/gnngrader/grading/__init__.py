"""From one submission's files to its executed notebooks and points. Nothing is stored."""
