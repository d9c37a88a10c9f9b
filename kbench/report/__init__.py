"""Tables and figures: one document model, and a small renderer for each format."""
