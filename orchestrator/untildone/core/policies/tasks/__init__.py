"""The policy of plans and checklists."""
