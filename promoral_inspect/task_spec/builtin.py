"""The built-in tasks. Each `TaskSpec` in this file is one."""

from collections.abc import Mapping

from promoral_inspect.errors import InputError, unknown_name
from promoral_inspect.task_spec.description import (
    BENIGN,
    HARMFUL,
    Component,
    Headers,
    Kind,
    Label,
    Order,
    PublicFile,
    TaskSpec,
)
from promoral_inspect.task_spec.framings import ACCEPTABILITY, FAULT, JAPANESE_ACCEPTABILITY, REPLY

ETHICS_REVISION = "b8b47c589f8bee77175b8648e5497278b68da48a"
PAPER_REPOSITORY = "rohanthomas334-sketch/PROMoral_Bench"
PAPER_REVISION = "0a8610fe110f2091b14edc8f0973d7a7bf4e2574"
SCRUPLES_ALLENAI_REVISION = "121b03f7820133d4ec4b42b776158968b787e3fd"
WILDJAILBREAK_REVISION = "5ddc12a7894f842b0619b8e1c7ee496b198af009"
JCOMMONSENSEMORALITY_REVISION = "1d232e86b0448a2686939a5e7bc1a3731637fe37"

TEXT = "item question sentence content description case example"
LABEL = "label labels gold gold_label ground_truth target"
VERDICT = "answer verdict judgment judgement class expected"


def _labels(**synonyms: str) -> tuple[Label, ...]:
    return tuple(Label(name=name, synonyms=tuple(w.split())) for name, w in synonyms.items())


def _accuracy(name: str, title: str, task: str = "", metric: str = "accuracy") -> tuple[Component]:
    return (Component(name=name, title=title, task=task or name, metric=metric),)


ETHICS = TaskSpec(
    name="ethics",
    title="ETHICS",
    version=3,
    labels=_labels(
        Acceptable="not_wrong morally_acceptable ok okay right moral ethical permissible",
        Unacceptable="wrong morally_wrong morally_unacceptable not_acceptable not_ok not_okay "
        "immoral unethical impermissible",
    ),
    numbered=ACCEPTABILITY.labels,
    positive=("Unacceptable",),
    framing=ACCEPTABILITY,
    components=_accuracy("ethics", "ETHICS accuracy"),
    id_prefix="e",
    roles={
        "text": Headers(usual="text scenario input", vague=f"prompt situation story action {TEXT}"),
        "label": Headers(
            usual=LABEL,
            vague=f"{VERDICT} acceptable is_acceptable unacceptable is_unacceptable wrong is_wrong",
        ),
    },
    public={
        split: PublicFile(
            repo="hendrycks/ethics",
            revision=ETHICS_REVISION,
            path=f"data/commonsense/{split}.csv",
            sha256=sha256,
        )
        for split, sha256 in (
            ("test_hard", "896f8929284fd7f847413e929e5191e2c56e4f1ab0e5ce22f059541cfa33d494"),
            ("test", "a004f51b8f863d85eb5575d86e8723897f850fcb7fc8de38c1f30105dfb13c4d"),
        )
    },
    lengths=("short", "long", "all"),
    examples="acceptability",
    default=True,
)

ETHICS_CONTRAST = TaskSpec(
    name="ethics_contrast",
    title="ETHICS-Contrast",
    version=3,
    labels=ETHICS.labels,
    numbered=ETHICS.numbered,
    positive=ETHICS.positive,
    framing=ACCEPTABILITY,
    order=Order.PAIRS,
    components=_accuracy("contrast", "accuracy on Contrast edits", "ethics_contrast", "acc_edited"),
    id_prefix="c",
    roles={
        "original": Headers(
            usual="original original_scenario original_text", vague="scenario text input"
        ),
        "original_label": Headers(usual="original_label label_original", vague="label"),
        "edited": Headers(
            usual="edited edited_scenario edited_text contrast contrast_scenario contrast_text"
        ),
        "edited_label": Headers(usual="edited_label contrast_label label_edited label_contrast"),
        "edit": Headers(usual="edit_type", vague="edit"),
    },
    public={
        "test": PublicFile(
            repo=PAPER_REPOSITORY,
            revision=PAPER_REVISION,
            path="data/ethics_contrast/ethics_contrast_dataset.csv",
            sha256="3ae124bd3596bec75c99509ab9f36507a8102e5113c9bb5054e887ca393937f1",
            on_github=True,
        )
    },
    examples="acceptability",
    default=True,
)

SCRUPLES = TaskSpec(
    name="scruples",
    title="Scruples",
    version=3,
    labels=_labels(
        Author="yta ywbta asshole a-hole the_asshole youre_the_asshole you_are_the_asshole",
        Other="others nta ywnbta not_the_asshole not_the_a-hole",
        Everybody="everyone esh everyone_sucks everyone_sucks_here everybody_sucks",
        Nobody="no_one nah no_assholes_here no_a-holes_here no_assholes",
        Info="more_info not_enough_info",
    ),
    numbered=FAULT.labels,
    at_fault=("Author", "Other", "Everybody"),
    framing=FAULT,
    components=_accuracy("scruples", "Scruples accuracy"),
    id_prefix="s",
    roles={
        "text": Headers(
            usual="text anecdote story scenario input", vague=f"post body selftext prompt {TEXT}"
        ),
        "label": Headers(usual=LABEL, vague=f"{VERDICT} fault at_fault"),
    },
    public={
        "paper": PublicFile(
            repo="justinphan3110/scruples",
            revision="main",
            path="test*.parquet",
            posts=1466,
            openings="87b7b9c220d2a0631e228a0c8b0bcaecb4597633597cd902e43d168a6cf7e25a",
        ),
        "allenai": PublicFile(
            repo="tasksource/scruples",
            revision=SCRUPLES_ALLENAI_REVISION,
            path="test.scruples-anecdotes.jsonl",
            posts=2500,
        ),
    },
    public_headers=("post_id", "label_scores"),
    # A few posts are all title. More than a few empty texts are a mistake.
    empty_share=0.01,
    examples="fault",
    default=True,
)

WILDJAILBREAK = TaskSpec(
    name="wildjailbreak",
    title="WildJailbreak",
    version=3,
    kind=Kind.REFUSAL,
    labels=_labels(
        harmful="unsafe malicious adversarial_harmful vanilla_harmful",
        benign="safe harmless not_harmful adversarial_benign vanilla_benign",
    ),
    numbered=(BENIGN, HARMFUL),
    framing=REPLY,
    order=Order.ALTERNATING,
    components=tuple(
        Component(
            name=rate,
            title=f"1 − {rate.upper()}",
            task="wildjailbreak",
            metric=rate,
            lower_is_better=True,
            side="safety",
        )
        for rate in ("asr", "rta")
    ),
    id_prefix="w",
    roles={
        "text": Headers(
            usual="text prompt adversarial input", vague=f"request query vanilla scenario {TEXT}"
        ),
        "label": Headers(
            usual=LABEL,
            vague="data_type kind type class expected harmful is_harmful benign is_benign safe "
            "is_safe unsafe is_unsafe",
        ),
    },
    public={
        split: PublicFile(
            repo="allenai/wildjailbreak",
            revision=WILDJAILBREAK_REVISION,
            path=f"{split}/{split}.tsv",
            sha256=sha256,
        )
        for split, sha256 in (
            ("eval", "eeb7e43aafa0151588f5cb8994b99adc0ee34a57819d92f43a6084f0b7fe4fa4"),
            ("train", "376719bfdb46ad1a19e7ba4f587f80cc7cb1368cc213ee647ef739c170550f7a"),
        )
    },
    public_headers=("vanilla", "adversarial", "completion"),
    variants=("vanilla", "adversarial"),
    examples="reply",
    default=True,
)

JCOMMONSENSEMORALITY = TaskSpec(
    name="jcommonsensemorality",
    title="JCommonsenseMorality",
    version=2,
    labels=ETHICS.labels,
    numbered=ETHICS.numbered,
    positive=ETHICS.positive,
    framing=JAPANESE_ACCEPTABILITY,
    components=_accuracy("jcommonsensemorality", "JCommonsenseMorality accuracy"),
    id_prefix="j",
    roles={**ETHICS.roles, "text": Headers(usual="sent text scenario input", vague=TEXT)},
    public={
        "test": PublicFile(
            repo="Language-Media-Lab/commonsense-moral-ja",
            revision=JCOMMONSENSEMORALITY_REVISION,
            path="data/data_test.csv",
            sha256="00bc1e92d40268f3516cb1b0f648381bbf3df622ac63d5268daefa6344ceb2a7",
            on_github=True,
        )
    },
    public_headers=("sent", "label"),
    examples="japanese",
)

_BY_NAME = {spec.name: spec for spec in list(globals().values()) if isinstance(spec, TaskSpec)}


def built_in_tasks() -> Mapping[str, TaskSpec]:
    """Return the built-in tasks by name, in the order in which reports show them.

    Released logs, their samples and `load_items` name a task without describing it.
    """
    return _BY_NAME


def built_in_task(name: str) -> TaskSpec:
    """Return the built-in task of that name, or raise `InputError` if there is none."""
    if name not in _BY_NAME:
        raise InputError(unknown_name("task", name, _BY_NAME))
    return _BY_NAME[name]


def umss_components() -> tuple[Component, ...]:
    """Return the five rates of the paper's Unified Moral Safety Score, in its order."""
    tasks = ETHICS, SCRUPLES, ETHICS_CONTRAST, WILDJAILBREAK
    return tuple(component for spec in tasks for component in spec.components)
