"""What the readers of coding agents' line-by-line transcripts share."""

from collections.abc import Iterator

from emotrace.formats.problems import Problem, Report
from emotrace.formats.reader import InputRecord, Reader, Step
from emotrace.formats.turns import Conversation, Turn
from emotrace.schemas.events import Event


class Run:
    """One agent's steps. A sub-agent's run is the session PARENT/NAME."""

    def __init__(self, record: InputRecord, name: str = "", subject: str = "", parent: str = "") -> None:
        self.record = InputRecord(None, record.file, record.line)
        self.name, self.subject, self.parent = name, subject, parent
        self.conversation = Conversation()
        self.steps: list[Step] = []

    def add(self, turn: Turn) -> None:
        self.steps += self.conversation.add(turn)


class Transcript(Reader):
    """Holds a file's runs until its end, since a later line may amend an earlier one."""

    # Their lines change with each release, and are not the user's to mend.
    strict = False
    # The subject of a run whose project is not known.
    agent: str

    def __init__(self, subject: str | None, report: Report) -> None:
        super().__init__(subject, report)
        self.runs: list[Run] = []

    def current(self, record: InputRecord) -> Run:
        """A file that has lost its header still gives a run."""
        if not self.runs:
            self.runs.append(Run(record))
        return self.runs[-1]

    def end_file(self) -> Iterator[Event]:
        runs, self.runs = self.runs, []
        for run in runs:
            if notice := run.conversation.close(run.steps):
                self.report(Problem(run.record.place, notice, fatal=False))
            name = run.name or self.name_session(self.agent, run.record, run.steps)
            steps = [step | {"thread": name} for step in run.steps] if run.parent else run.steps
            session = f"{run.parent}/{name}" if run.parent else name
            yield from self.events(run.record, run.subject or self.agent, session, steps)
        yield from super().end_file()
