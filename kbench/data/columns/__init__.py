"""What a data file's columns mean: the label, and each one's type and role, with the evidence."""
