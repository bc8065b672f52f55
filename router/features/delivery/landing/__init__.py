"""Gets an iteration's work into its base branch through the gates, and takes it out again."""
