import pytest

from untildone.store.folders import Project
from untildone.workspace.checkpoints import Checkpoints


@pytest.fixture
def shadow(repo):
    made = Checkpoints(Project(repo.path).shadow, repo.path)
    made.prepare()
    return made
