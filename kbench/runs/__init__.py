"""From a config to stored cells. A cell is one method on one split of one data set."""
