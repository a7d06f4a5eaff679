"""Past conversations: reading their transcripts, and what can be asked of them."""
