"""What every other part needs: the course folder, notebooks, Python source and files."""
