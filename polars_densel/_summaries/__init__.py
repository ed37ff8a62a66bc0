"""Small summaries of a batch of rows. Each merges with the summary of the next batch."""
