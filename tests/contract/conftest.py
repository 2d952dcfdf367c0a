import pytest

from untildone.contract.load import load_in_full
from untildone.errors import Invalid


@pytest.fixture
def read(tmp_path):
    """What a contract file with this content means."""

    def read(content, name="CONTRACT.md", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_in_full(tmp_path, name, options)

    return read


@pytest.fixture
def refusal(read):
    def refusal(content, name="CONTRACT.md"):
        with pytest.raises(Invalid) as refused:
            read(content, name)
        return refused.value

    return refusal
