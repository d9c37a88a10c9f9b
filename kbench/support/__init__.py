"""Small pieces that every package uses, and that import from no other."""
