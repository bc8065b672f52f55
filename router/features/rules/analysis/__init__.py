"""What can be known of rules without a model: what a text forbids, and which rules conflict."""
