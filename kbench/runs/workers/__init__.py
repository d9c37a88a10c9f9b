"""The processes in which cells run, on this machine or on a cluster."""
