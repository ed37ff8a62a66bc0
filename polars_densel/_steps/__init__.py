"""Steps: their options, how they learn, and what they learned."""
