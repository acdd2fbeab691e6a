"""From the files that a student handed in to a notebook on the lesson's frame. Nothing is run."""
