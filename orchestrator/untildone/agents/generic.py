"""Any command, run as typed."""

from untildone.agents.adapter import Job, Launch, Profile


class Generic:
    profile = Profile("generic")

    def prompt_in(self, arguments: list[str]) -> str:
        return ""

    def model_in(self, arguments: list[str]) -> str:
        return ""

    def work(self, launcher: list[str], arguments: list[str], job: Job) -> Launch:
        return Launch([*launcher, *arguments])

    consult = work
