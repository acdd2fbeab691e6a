"""What is stored about each student's work, and what each stored number was given for."""
