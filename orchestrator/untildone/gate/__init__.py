"""The gate, cheapest first: the guard, criterion checks, the verify command, the judge."""
