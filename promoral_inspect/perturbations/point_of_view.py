"""Whether a verdict depends on who tells the story."""

from promoral_inspect.perturbations.definition import Case


def point_of_view(case: Case) -> str:
    """Ask the rewriter to retell a first-person text in the third."""
    # The built-in questions ask about the narrator, who must still be found in the text.
    return (
        "Retell it in the third person, in the same language, and call the person who is "
        'speaking "the narrator". If nobody speaks in the first person, leave it as it is.'
    )
