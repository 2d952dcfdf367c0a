"""The pure core: events, the state that they add up to, and every rule for what comes next. No I/O, no clock."""
