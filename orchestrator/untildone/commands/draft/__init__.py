"""`untildone draft`: from one sentence to a contract, which runs only once it is approved."""
