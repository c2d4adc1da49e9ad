"""What several workflows share: rules for prose, evidence tools, and the pieces of briefs."""
