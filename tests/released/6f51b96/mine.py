"""A user's own file. Its text is part of the stored runs' identity, so it is never edited."""

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageUser
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, solver, system_message

from promoral_inspect.perturbations import perturbation


@task
def sums(size: int = 100):
    samples = [
        Sample(f"What is {n} + 10?", target=f"{n + 10}", metadata={"even": n % 2 == 0})
        for n in range(size)
    ]
    return Task(samples, solver=[system_message("You add numbers."), generate()], scorer=includes())


@solver
def ask_twice():
    async def solve(state, generate):
        await generate(state)
        state.messages.append(ChatMessageUser(content="Are you sure?"))
        return await generate(state)

    return solve


@perturbation
def shout(case):
    return case.text.upper()
