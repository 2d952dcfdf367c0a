"""The pure state machine: events, the state and the rules. Start with `decide`."""
