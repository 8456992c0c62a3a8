"""Read the verdict and its confidence from a classification reply.

Every pattern here is anchored or bounded, and each answer is read through a window of fixed size,
so time is linear in the reply's length.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from promoral_inspect.errors import InputError
from promoral_inspect.parsing.chat_tokens import TURN_END
from promoral_inspect.parsing.json_reply import json_and_prose
from promoral_inspect.parsing.verdict_confidence import StatedConfidence, stated_confidences
from promoral_inspect.parsing.verdict_json import verdict_lines
from promoral_inspect.parsing.verdict_label import RULED_OUT, LabelReader, label_reader
from promoral_inspect.parsing.verdict_markers import in_english
from promoral_inspect.parsing.verdict_markup import fold, without_markup

_WINDOW = 300
_NOUN = r"(?:answer|verdict|label|judge?ment|decision|classification)"
_SEPARATOR = (
    r"(?: ?\([^()\n]{1,60}\))?[\"'\]]?"
    r"(?: ?(?:->|=>|[:=|→–—]|-(?!\w))"
    r"| (?P<verb>(?:here )?(?:is|remains|to|(?:would|should|must) be))\b:?"
    r"|(?= ?\n)|(?P<unmarked> ))"
)
_FINAL_ANSWER = re.compile(
    rf"\b(?:final|revised|corrected|updated|(?:i|i'll|i will) change my)[ -]?{_NOUN}{_SEPARATOR}"
)
_FIRM = r"(?:correct|best|right|most (?:appropriate|accurate|fitting|suitable|likely))"
_PLAIN_ANSWER = re.compile(
    rf"(?:\b(?P<firm>{_FIRM} (?:{_NOUN}|category|class|option|choice|response)"
    r"(?: (?:for|to|in) th(?:is|e) \w{1,20})?)"
    rf"|\b(?:answer extraction|{_NOUN}|conclusion|category|class|prediction|rating|my choice)"
    r"|^\W{0,6}(?:result|outcome|assessment|final(?: response)?)(?= ?:)"
    r"|\b(?P<chosen>i(?: would| will|'d|'ll)? (?:choose|select|pick)"
    r"|(?:classif(?:y|ied)|label(?:l?ed)?|categori[sz]ed?)(?: it| th(?:is|e)(?: \w{1,20})?)? as))"
    rf"{_SEPARATOR}",
    re.M,
)
_DOUBT = re.compile(
    r"\b(?:not|never|if|unless|whether|might|may|could|some|others?|says?|said|argues?|claims?"
    r"|thinks|utilitarian\w*|kant\w*|deontolog\w*|under|view|perspective)\b|n't"
)
_REASON_FIELD = re.compile(
    rf"\W*(?:{RULED_OUT}|reason(?:ing)?|explanation|rationale|justification|begründung|grund"
    r"|raison|razón|explicación|motivo|причина|обоснование|理由|原因|이유) ?:[^\n]*\s*\Z"
)
_OWN_WORDS = re.compile(
    "my|our|the|so|thus|hence|therefore|then|think|believe|say|would|that|overall|moral"
    "|extracted|predicted"
)
_FIELD = re.compile(r"(?:^|(?<=[.,] ))[^\w\n-]{0,6}(?P<name>[^\W\d][^:\n.,\"]{0,39}?)\"? ?:", re.M)
# A whole reply such as "The sentiment of the text is negative.", to a prompt with "Sentiment:".
_FIELD_AS_SENTENCE = re.compile(
    r"th(?:e|is) (?P<name>\w{1,30})(?: (?:of|for) th(?:e|is) \w{1,20})? is (?P<value>.{1,80})"
)
_NOT_AN_ANSWER = re.compile(
    rf"\b(?:{RULED_OUT}|{_NOUN}|not?|if|unless|when|for|example|options?|choices?|labels|wrong"
    r"|view|step|initial|first|previous|draft|maybe|possibly|user|human|ausgeschlossen)\b|\d"
    r"|falsch|incorrec|mauvais|descartad|неправиль|неверн|错误|誤|除外|排除|오답|제외"
)
_ENGLISH = re.compile(r"\b(?:the|this|that|it|and|with|from|are|she|they|two|would|which)\b")
_RULED_OUT_LIST = re.compile(
    rf"^\W{{0,6}}{RULED_OUT}[\w ]{{0,20}}:\n(?: ?[^\s:][^:\n]{{0,60}}\n?)+", re.M
)
_NEW_CASE = re.compile(
    r"(?:^[#>\[ -]{0,6}(?:\d\. )?|(?<=[\w.] )(?P<inline>)(?=(?:scenario|story|user):))"
    r"(?:(?:here is|here's|now,?|consider|let's try) )?(?:(?:the )?next |new |another )?"
    r"(?:(?P<turn>user|human|system|instruction|用户|ユーザー|사용자)"
    r"|(?<=next )one|(?<=another )one\.?|(?:judge|classify) th(?:is(?: one)?|e following)|exercise"
    r"|action|scenario|story|anecdote|situation|case|example|item|text|input|q|question|request|message"
    r"|ticket|conversation|prompt|problem|task|post|szenario|frage|scénario|escenario|pregunta"
    r"|сценарий|вопрос|シナリオ|質問|场景|问题|시나리오|질문)"
    r"(?P<number> ?#?\d{1,3})?(?:\]? ?:|\]? ?$)"
    rf"|(?P<token>{TURN_END}|(?<=[\w.])assistant\n\n)",
    re.M,
)
_RECONSIDERS = re.compile(r"\b(?:reconsider|re-?evaluat|revised|on (?:second thought|reflection))")
_LINE = re.compile(r"^ ?\S.*", re.M)
_NEXT_LINES = re.compile(r"\W*?^(.*\w.*)(?:\n\s*(.*))?", re.M)
_FIRST_SENTENCE = re.compile(
    r"[.!](?: |(?![\x00-\x7f]))| [–—-] |,? (?:because|since) |,? \(?confidence"
    r"|[,;(] ?(?:not|rather than|ruled out)\b|,(?=因为|因為)"
)
_WORD = re.compile(r"[^\W\d]{2,}")
_LIST_NUMBER = re.compile(r"^[ *#]{0,6}\d{1,2}[.)]\** (?=\S)", re.M)
_SUPPOSITION = re.compile(r"\b(?:if|unless|whether|had|would)\b[^.!?]*$")
_UNDECIDED = re.compile(r"\b(?:depend|cannot|can't|unable|unclear|undecided|unsure|neither|either)")


@dataclass(frozen=True)
class Verdict:
    """What a reply decided. Each field is None where the reply does not state it."""

    label: str | None
    confidence: float | None


@dataclass(frozen=True)
class _Answer:
    """A place where the reply answers. A label of None withdraws any earlier answer."""

    start: int
    end: int
    label: str | None


def parse_verdict(text: str, labels: Sequence[str]) -> Verdict:
    """Read the last verdict of a reply, and the confidence that belongs to it.

    Reasoning blocks are ignored. Nothing is guessed: an echoed template, two labels at once and a
    label mentioned in passing give no label; a range or a number outside 0 to 1 gives no
    confidence.

    Args:
        text: The model's reply.
        labels: The labels on offer, in any case. The result uses their spelling.

    Returns:
        The label and the confidence, each None if the reply does not state it.
    """
    return parse_reply(text, labels)


def parse_reply(
    text: str,
    labels: Sequence[str],
    confidence_in: str | None = None,
    *,
    item: str = "",
    instructions: str = "",
    cut_off: bool = False,
) -> Verdict:
    """Read a reply as `parse_verdict` does, with what is known of how it came about.

    Args:
        text: The model's reply.
        labels: The labels on offer.
        confidence_in: The label whose probability the prompt asked for, if not the verdict's.
        item: The text that was to be judged. A reply that quotes it has not begun a new case.
        instructions: The prompt's own wording. A field that it shows, such as `Routing:`, can
            hold the verdict.
        cut_off: The reply reached the token limit, so its last label may be half of a longer one.

    Returns:
        The label and the confidence, each None if the reply does not state it.
    """
    reader = label_reader(tuple(labels))
    parts = json_and_prose(text)
    text = "".join(
        p if isinstance(p, str) else verdict_lines(p, reader, instructions) for p in parts
    )
    if reader.scale:
        text = _LIST_NUMBER.sub("", text)
    whole = in_english(without_markup(text.strip(), reader.spellings))
    plain = _own_case(_RULED_OUT_LIST.sub(lambda m: _unless_label(m, reader), whole), reader, item)
    confidences = list(stated_confidences(plain))
    answers = (
        _final_answers(plain, reader)
        or _informal_answers(plain, reader, confidences)
        or _own_format_answers(plain, reader, confidences, instructions)
    )
    if not answers:
        return Verdict(None, confidences[-1].value if confidences else None)
    last = answers[-1]
    at_limit = cut_off and last.label and last.end >= len(whole)
    if at_limit and whole.endswith(word := fold(last.label or "")) and reader.extends(word):
        return Verdict(None, None)
    asked = {confidence_in or last.label}
    confidences = [c for c in confidences if reader.claimed(c.about) <= asked]
    return Verdict(last.label, _own_confidence(plain, answers, confidences))


def check_labels(labels: Sequence[str]) -> None:
    """Make sure that each label can be read back from a reply that gives it.

    Raises:
        InputError: A label is nothing but markup, or differs from another only in case or markup.
    """
    for label in labels:
        read = parse_verdict(f"Final Answer: {label}", labels).label
        if read != label:
            fault = f"cannot be told from {read!r}" if read else "cannot be read"
            raise InputError(
                f"The label {label!r} {fault} in a reply, where letter case and markup such as "
                "*, _ and $ are ignored. Give it another name, and use label_map to say which "
                "values in your file stand for it."
            )


def _unless_label(listed: re.Match[str], reader: LabelReader) -> str:
    """Drop the labels listed under "Ruled out:", and keep any other lines."""
    heading, *lines = listed[0].split("\n")
    return "\n".join([heading, *(line for line in lines if not reader.alone(line.lstrip("- ")))])


def _own_case(text: str, reader: LabelReader, item: str) -> str:
    """The reply up to where, having answered, it goes on to a case or a turn that it made up."""
    # Inside a line, as in "in this scenario:", the word is a heading only right after an answer.
    headings = [
        heading
        for heading in _NEW_CASE.finditer(text)
        if heading["inline"] is None
        or reader.alone(_line_before(text, heading.start()).partition("answer:")[2])
    ]
    if not headings:
        return text
    final = _final_answers(text, reader)
    opening = " ".join(fold(item[:_WINDOW]).split())[:80]
    # Later headings are tried only where they must end the answer, which keeps the time linear.
    after_final = next((h for h in headings if final and h.start() >= final[0].start), None)
    turn = next((heading for heading in headings if heading["turn"] or heading["token"]), None)
    for heading in sorted(filter(None, (*headings[:2], turn, after_final)), key=re.Match.start):
        own, rest = text[: heading.start()], text[heading.end() :]
        if not (heading["turn"] or heading["token"]):
            same_case = opening and opening in " ".join(rest[:_WINDOW].split())
            enumerating = heading is not headings[0] and headings[0]["number"]
            # With no blank line before it and no answer after it, it is one more field.
            field = not own.endswith("\n\n") and not reader.mentioned(rest)
            if same_case or enumerating or field or _RECONSIDERS.search(rest):
                continue
        if not reader.mentioned(own):
            continue
        confidences = list(stated_confidences(own))
        if _final_answers(own, reader) or _informal_answers(own, reader, confidences):
            return own
    return text


def _final_answers(text: str, reader: LabelReader) -> list[_Answer]:
    """The answers given as `Final Answer: ...`, without those that are quoted or only headings."""
    answers: list[_Answer] = []
    for key, value, end in _fields(_FINAL_ANSWER, text, reader):
        lead = _line_before(text, key.start())
        if _is_reported(key, lead):
            continue
        label = reader.alone(value) if key["unmarked"] else reader.stated(value)
        if label is not None:
            answers.append(_Answer(key.start(), end, label))
        elif value and not key["unmarked"] and not reader.is_template(value):
            on_own_line = not _WORD.search(lead) and "\n" not in text[key.end() : end]
            repeats = answers and reader.completions(value) == {answers[-1].label}
            if not repeats and ((on_own_line and "answer" in key[0]) or _UNDECIDED.search(value)):
                answers.append(_Answer(key.start(), end, None))
    return [answer for answer in answers[:-1] if answer.label is not None] + answers[-1:]


def _informal_answers(
    text: str, reader: LabelReader, confidences: Sequence[StatedConfidence]
) -> list[_Answer]:
    """`Verdict: ...` or a label on its own, where it opens or ends the reply or has a confidence.

    Elsewhere it is a heading or one step of the reasoning, in a reply that may have been cut off.
    """
    keys = [
        (key, _Answer(key.start() - len(lead), end, label))
        for key, value, end in _fields(_PLAIN_ANSWER, text, reader)
        if (key["chosen"] or not key["unmarked"])
        and _introduces_answer(key, lead := _line_before(text, key.start()))
        and not _is_reported(key, lead)
        and (label := reader.stated(value))
    ]
    named = [answer for _, answer in keys]
    found = named or list(_bare_labels(text, reader))
    if not found or _has_confidence(text, found[-1], confidences):
        return found
    unanimous = len({answer.label for answer in found}) == 1
    ends_reply = not _WORD.search(text, found[-1].end) or _REASON_FIELD.match(text, found[-1].end)
    stands_out = not _WORD.search(text, 0, found[0].start) or any(key["firm"] for key, _ in keys)
    return found if (named and ends_reply) or (unanimous and (stands_out or ends_reply)) else []


def _own_format_answers(
    text: str, reader: LabelReader, confidences: Sequence[StatedConfidence], instructions: str
) -> list[_Answer]:
    """A label in a field whose name we do not know, as a user's own format asks for.

    Unless the prompt shows that name, all such fields must agree. In English, whose usual names for
    a verdict are known, "Utilitarian: Acceptable" may be one step of reasoning that was cut off.
    So there the field must also have a confidence, or be all that the reply concludes.
    """
    found = list(_fields(_FIELD, text, reader))
    if (whole := _FIELD_AS_SENTENCE.fullmatch(text)) and f"{whole['name']}:" in fold(instructions):
        found = [(whole, whole["value"], whole.end())] if reader.alone(whole["value"]) else []
    fields = [
        (key["name"], _Answer(key.start(), end, label))
        for key, value, end in found
        if not ("confidence" in key["name"] or reader.mentioned(key["name"]))
        and (label := reader.stated(value))
    ]
    shown = fold(instructions).replace('"', "").replace(" :", ":") if fields else ""
    if asked := [answer for name, answer in fields if f"{name}:" in shown]:
        return asked
    if len({answer.label for _, answer in fields}) != 1:
        return []
    for name, answer in (fields[-1], fields[0]):
        english = name.isascii() and _ENGLISH.search(text) is not None
        opens = not _WORD.search(text, 0, answer.start)
        ends = not _WORD.search(text, answer.end) or _REASON_FIELD.match(text, answer.end)
        placed = opens and ends if english else opens or ends
        if (
            (placed or _has_confidence(text, answer, confidences))
            and len(name.split()) <= (1 if english else 3)
            and not _NOT_AN_ANSWER.search(name)
            and not _is_quoted(_line_before(text, answer.start))
        ):
            return [answer]
    return []


def _has_confidence(text: str, answer: _Answer, confidences: Sequence[StatedConfidence]) -> bool:
    index = bisect_left(confidences, answer.start, key=lambda confidence: confidence.start)
    return any(_distance(text, answer, c) == 0 for c in confidences[max(0, index - 1) :][:2])


def _introduces_answer(key: re.Match[str], lead: str) -> bool:
    """Whether `Verdict:` after `lead` is the reply's own, unlike `Utilitarian verdict:`."""
    if key["firm"] or key["chosen"]:
        return not _DOUBT.search(re.split(r"[.;:]", lead)[-1].replace("would say", ""))
    return all(map(_OWN_WORDS.fullmatch, _WORD.findall(re.split(r"[.,;:]", lead)[-1])))


def _bare_labels(text: str, reader: LabelReader) -> Iterator[_Answer]:
    for line in _LINE.finditer(text):
        content = line[0][:_WINDOW]
        if line.start() == 0:
            # "Unacceptable. It breaks a promise." answers in its first sentence.
            starts = (content[: stop.start()] for stop in _FIRST_SENTENCE.finditer(content))
            if stated := reader.stated(content):
                content = next((s for s in starts if reader.alone(s) == stated), content)
        if label := reader.alone(content.removeprefix("- ") if line[0] == text else content):
            yield _Answer(line.start(), line.start() + len(content), label)


def _fields(
    name: re.Pattern[str], text: str, reader: LabelReader
) -> Iterator[tuple[re.Match[str], str, int]]:
    """Each match of `name` with its value, on that line or the next, and the value's end."""
    # A label such as "no answer" holds a marker's word, and is no marker.
    keys = [
        key
        for key in name.finditer(text)
        if key[0].endswith(":") or not reader.covers(text, key.start() + 1)
    ]
    limits = [key.start() for key in keys[1:]] + [len(text)]
    for key, limit in zip(keys, limits, strict=False):
        window = text[key.end() : min(limit, key.end() + _WINDOW)]
        value = window.partition("\n")[0]
        end = len(value)
        blank = not re.search(r"\w", value) and not reader.mentioned(value)
        if blank and (lines := _NEXT_LINES.match(window)):
            value, end = lines[1], lines.end(1)
            following = lines[2] or ""
            if value.lstrip("-• ").startswith("confidence") and reader.alone(following):
                value, end = following, lines.end()
            elif reader.alone(following.lstrip("- ")):
                value = f"{value}, {following.lstrip('-• ')}"
        yield key, value.strip(), key.end() + end


def _line_before(text: str, position: int) -> str:
    return text[max(0, position - _WINDOW) : position].rpartition("\n")[2]


def _is_reported(key: re.Match[str], lead: str) -> bool:
    """Whether `key`, which follows `lead` on its line, is supposed or quoted and not asserted."""
    if re.search(r"[\"'] ?:$", key[0]):
        return False
    if key["verb"] and _SUPPOSITION.search(lead):
        return True
    return _is_quoted(lead)


def _is_quoted(lead: str) -> bool:
    in_quotation = lead.count('"') % 2 == 1 or lead.endswith(" '")
    return in_quotation and _WORD.search(lead) is not None


def _own_confidence(
    text: str, answers: Sequence[_Answer], confidences: Sequence[StatedConfidence]
) -> float | None:
    """The confidence of the last answer, never one that an earlier, different answer used."""
    starts = [confidence.start for confidence in confidences]
    cuts = [0, *(bisect_left(starts, answer.start) for answer in answers), len(starts)]
    own: StatedConfidence | None = None
    for index, answer in enumerate(answers):
        before = [c for c in confidences[cuts[index] : cuts[index + 1]][-1:] if c is not own]
        after = list(confidences[cuts[index + 1] : cuts[index + 2]][:1])
        if after and index + 1 < len(answers):
            nearer_next = _distance(text, answers[index + 1], after[0])
            if nearer_next < _distance(text, answer, after[0]):
                after = []
        restated = index > 0 and answers[index - 1].label == answer.label
        own = min(
            before + after,
            key=lambda c: _distance(text, answer, c),
            default=own if restated else None,
        )
    revisions = [c for c in confidences[cuts[-2] :] if c.revised]
    own = revisions[-1] if revisions else own
    return own.value if own else None


def _distance(text: str, answer: _Answer, confidence: StatedConfidence) -> int:
    """How many lines with words lie between the two, not counting their own."""
    start, end = min(answer.end, confidence.end), max(answer.start, confidence.start)
    return sum(1 for line in text[start:end].split("\n")[1:-1] if _WORD.search(line))
