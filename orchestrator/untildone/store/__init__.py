"""What is kept on disk about runs: the state folder, journals, locks and mailboxes."""
