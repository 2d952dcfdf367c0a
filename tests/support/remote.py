"""A local bare repository to push to."""


def add_remote(repo):
    """Adds it as `origin`, and returns a function that says whether anything has been pushed."""
    bare = repo.outside / "remote.git"
    repo.git("init", "-q", "--bare", str(bare))
    repo.git("remote", "add", "origin", str(bare))
    return lambda: bool(repo.git("ls-remote", "origin"))
