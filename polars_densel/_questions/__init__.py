"""What is asked after a ranking: is it a leak, how large is the effect, and does it still hold."""
