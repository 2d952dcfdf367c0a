"""From one sentence to a contract that waits for the user's approval. No drafted command is run here."""
