"""Search across runs: what earlier ones read, judged and found."""
