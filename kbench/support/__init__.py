"""Small pieces that every package uses, none of which knows of data sets or methods."""
