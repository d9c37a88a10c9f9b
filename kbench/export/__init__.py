"""Models to take away: choosing one, its file, and labelling new data with it."""
