"""What a table's cells mean: the label, and each column's type and role, with the evidence for each."""
