"""The modes that work through tasks: plans and checklists."""
