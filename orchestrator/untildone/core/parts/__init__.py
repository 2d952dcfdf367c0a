"""The parts of `State`. Each module holds one record, and is the only code that changes it."""
