"""What `configure` adds to stock nbgrader and Formgrader. They load it by name."""
