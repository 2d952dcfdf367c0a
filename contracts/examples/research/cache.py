class Cache:
    """Remembers up to `size` keys. `policy` says which one leaves when it is full."""

    POLICIES = ("fifo",)

    def __init__(self, size, policy):
        if policy not in self.POLICIES:
            raise ValueError(f"there is no policy {policy!r}")
        self.size = size
        self.policy = policy
        self.keys = {}

    def request(self, key):
        """True on a hit."""
        if key in self.keys:
            return True
        if len(self.keys) == self.size:
            del self.keys[next(iter(self.keys))]
        self.keys[key] = None
        return False
