"""The plane between two hyperdisks or two affine hulls."""
