"""The judge: a fresh process or request that never sees the agent's account, and can only veto."""
