"""Finding the forge, and the token that is meant for it."""

import os

import pytest

from untildone.errors import Invalid
from untildone.forge.address import Address, issue_number, parse_remote
from untildone.forge.connect import connect, locate
from untildone.forge.errors import Denied
from untildone.forge.github import api_urls
from untildone.forge.records import Repository
from untildone.forge.tokens import gitea_token, github_token

CLOUD, OWN = "https://github.com", "https://git.example.com"


@pytest.mark.parametrize(
    ("remote", "site"),
    [
        ("https://github.com/o/r", CLOUD),
        ("https://me:secret@GitHub.com:443/o/r.git/", CLOUD),
        ("git@github.com:o/r.git", CLOUD),
        ("git.example.com:/o/r", OWN),
        ("ssh://git@git.example.com:2222/o/r.git", OWN),
        ("git://git.example.com/o/r.git", OWN),
        ("https://git.example.com:3000/code/gitea/o/r.git", f"{OWN}:3000/code/gitea"),
        ("http://[::1]:3000/o/r", "http://[::1]:3000"),
        ("git@[::1]:o/r", "https://[::1]"),
        ("/srv/o/r.git", None),
        ("../o/r", None),
        ("file:///srv/o/r.git", None),
        ("ext::ssh host o/r", None),
        ("https://github.com/r", None),
        ("https://github.com/o/..", None),
        ("https://github.com:port/o/r", None),
        ("ssh://-oProxyCommand=x/o/r", None),
        ("", None),
    ],
)
def test_addresses(remote, site):
    found = parse_remote(remote)
    assert (found and (found.site, found.name)) == (site and (site, "o/r"))


def test_api_urls():
    assert api_urls(CLOUD) == ("https://api.github.com", "https://api.github.com/graphql")
    assert api_urls("https://firm.ghe.com")[0] == "https://api.firm.ghe.com"
    assert api_urls(OWN) == (f"{OWN}/api/v3", f"{OWN}/api/graphql")


def test_origin_through_rewrites_aliases_and_overrides(repo, monkeypatch):
    def site_of(remote, url=""):
        repo.git("config", "remote.origin.url", remote)
        return locate(repo.path, url).site

    with pytest.raises(Invalid, match="git remote add origin"):
        locate(repo.path)
    with pytest.raises(Invalid, match="git remote set-url"):
        site_of("/srv/o/r.git")
    repo.git("config", f"url.{OWN}/.insteadOf", "work:")
    repo.git("config", "url.https://mirror.example.com/.insteadOf", f"{CLOUD}/")
    assert (site_of("work:o/r"), site_of(f"{CLOUD}/o/r")) == (OWN, CLOUD)

    repo.write(
        "bin/ssh", '#!/bin/sh\n[ "$2" = github-work ] && echo hostname github.com || echo hostname 10.0.0.1', True
    )
    monkeypatch.setenv("PATH", f"{repo.path}/bin:{os.environ['PATH']}")
    assert site_of("git@github-work:o/r") == site_of("ssh://git@ssh.github.com:443/o/r") == CLOUD
    assert site_of("git@git.example.com:o/r") == OWN
    for url in (f"{OWN}:3000/x/", f"{OWN}:3000/x/api/v1", f"{OWN}:3000/x/o/r"):
        assert site_of("git@host:o/r", url) == f"{OWN}:3000/x"
    assert locate(repo.path, "https://api.github.com") == Address(CLOUD, "o/r")
    with pytest.raises(Invalid, match="not a URL"):
        locate(repo.path, "git.example.com")


def test_a_server_is_asked_what_it_is_without_a_token(repo, github):
    repo.git("remote", "add", "origin", f"{github.storage.url}/{github.name}")
    environ = github.environment | {"GITEA_TOKEN": "another"}
    with pytest.raises(Invalid, match="neither GitHub nor Gitea"):
        connect(repo.path, environ=environ)
    assert set(github.storage.authorizations) == {None}
    assert connect(repo.path, kind="github", url=github.url, environ=environ).repository().name == github.name
    usual = {"GH_TOKEN": github.environment["GH_ENTERPRISE_TOKEN"], "PATH": ""}
    assert connect(repo.path, url=github.url, environ=usual).repository().login
    repo.git("remote", "set-url", "origin", f"{github.url}/{github.name}")
    with pytest.raises(Denied, match=r"no token for .* Set GH_ENTERPRISE_TOKEN"):
        connect(repo.path, environ=usual)
    repo.git("remote", "set-url", "origin", "https://gitlab.com/o/r")
    with pytest.raises(Invalid, match="only with GitHub, Gitea and Forgejo"):
        connect(repo.path, environ=environ)


@pytest.mark.parametrize(
    ("site", "variables", "job_server", "chosen"),
    [
        (CLOUD, "GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN", "", "GH_TOKEN"),
        (CLOUD, "GITHUB_TOKEN", CLOUD, "GITHUB_TOKEN"),
        (CLOUD, "GITHUB_TOKEN GH_TOKEN GH_ENTERPRISE_TOKEN GITEA_TOKEN", OWN, ""),
        ("https://firm.ghe.com", "GH_TOKEN", "", "GH_TOKEN"),
        (OWN, "GH_TOKEN GH_ENTERPRISE_TOKEN", "", "GH_ENTERPRISE_TOKEN"),
        (OWN, "GH_TOKEN GITHUB_TOKEN", "", ""),
        (OWN, "GITHUB_TOKEN", OWN, "GITHUB_TOKEN"),
        (OWN, "GITHUB_TOKEN", CLOUD, ""),
        ("https://github.com.example.com", "GH_TOKEN", "", ""),
        ("http://github.com", "GH_TOKEN", "", ""),
    ],
)
def test_which_variable_is_for_which_github(site, variables, job_server, chosen):
    environ = {name: f"{name}\n" for name in variables.split()} | {"GITHUB_SERVER_URL": job_server, "PATH": ""}
    assert github_token(site, environ).value == chosen


def test_gh_is_asked_for_that_hosts_token_only(repo):
    repo.write("gh", '#!/bin/sh\necho "${GH_TOKEN:-stored}-$1-$2-$3-$4"', executable=True)
    token = github_token(OWN, {"PATH": str(repo.path), "GH_TOKEN": "other"})
    assert token.value == "stored-auth-token---hostname-git.example.com"
    assert token.value not in repr(token)


def test_a_token_that_is_for_another_host_or_malformed_is_refused():
    assert gitea_token(OWN, {"GITEA_TOKEN": "t", "GITEA_SERVER_URL": f"{OWN}/"}).value == "t"
    with pytest.raises(Denied, match="for another host"):
        gitea_token(OWN, {"GITEA_TOKEN": "t", "GITEA_SERVER_URL": f"{OWN}:3000"})
    with pytest.raises(Denied, match="for another host"):
        github_token(OWN, {"GH_ENTERPRISE_TOKEN": "t", "GH_HOST": "other.example.com"})
    with pytest.raises(Denied, match="the token alone") as refused:
        gitea_token(OWN, {"GITEA_TOKEN": "secret\nX-Header: 1"})
    assert "secret" not in str(refused.value)


def test_issue_numbers():
    ours = Repository(name="o/r", url=f"{CLOUD}/o/r", git_url="", default_branch="main", login="")
    for text in ("42", " #42", f"{CLOUD}/O/R/issues/42/", f"{CLOUD}/o/r/issues/42#issuecomment-1"):
        assert issue_number(text, ours) == 42
    for text in ("", "0", "-1", "4 2", "４２", "9" * 5000, f"{CLOUD}/o/r/pull/42"):
        with pytest.raises(Invalid, match="names no issue"):
            issue_number(text, ours)
    for text in (f"{CLOUD}/o/other/issues/42", f"{OWN}/o/r/issues/42"):
        with pytest.raises(Invalid, match="in a clone of the issue's repository"):
            issue_number(text, ours)
