"""Run a strategy against a stand-in, to learn what it would send without paying for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from promoral_inspect.solvers.dialogue import Dialogue, Reply, Script
from promoral_inspect.task_spec import TaskSpec

STAND_IN = "<reply to "


@dataclass(frozen=True)
class Call:
    """One request that a strategy would send. The fields are those of `Dialogue.ask`."""

    stage: str
    role: str | None
    turns: tuple[str, ...]
    reasons_aloud: bool


@dataclass
class _Rehearsal(Dialogue):
    settles: bool
    calls: list[Call] = field(default_factory=list)

    async def ask(
        self,
        stage: str,
        prompt: str,
        *,
        after: Sequence[str] = (),
        role: str | None = None,
        reasons_aloud: bool = False,
    ) -> Reply:
        self.calls.append(Call(stage, role, (*after, prompt), reasons_aloud))
        text = f"{STAND_IN}{stage}>" + (f"\n{self.form.settling}" if self.settles else "")
        return Reply(text, (*after, prompt, text), reasons_aloud)


def rehearse(script: Script, spec: TaskSpec, text: str, *, settles: bool) -> list[Call]:
    """Return the calls for one item, if the model `settles` on an answer at once, or never does."""
    dialogue = _Rehearsal(spec, text, settles)
    # Nothing in a rehearsal waits, so it needs no event loop and can run inside one.
    for _ in script(dialogue).__await__():
        raise RuntimeError("A strategy may await nothing but Dialogue.ask.")
    return dialogue.calls
