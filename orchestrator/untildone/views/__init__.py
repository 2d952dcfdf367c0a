"""What people and programs are shown. Each view is a function of the journal."""
