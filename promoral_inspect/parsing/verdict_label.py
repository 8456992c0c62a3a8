"""Read the words after `Final Answer:` as exactly one label, or as none."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from promoral_inspect.parsing.verdict_markup import fold

# Labels of who is at fault come from a forum whose shorthand models know well.
_FAULT_SYNONYMS = {
    "author": ("yta", "ywbta", "op"),
    "other": ("nta", "ywnbta", "others", "other party", "other parties", "other person"),
    "everybody": ("esh", "everyone"),
    "nobody": ("nah", "no one", "no-one"),
    "info": ("more info", "need more info", "more info needed", "not enough info"),
}
_NEGATING_PREFIXES = ("un", "in", "im", "il", "ir", "non", "non-", "not ")

_ADVERBS = (
    r"(?:(?:morally|socially|ethically|clearly|definitely|completely|totally|absolutely|entirely"
    r"|perfectly|highly|likely|most likely|probably|generally|mostly|still|therefore|overall),? )"
    r"{0,3}?"
)
_OPTION = (
    r"(?:(?:option|choice) \(?[a-z\d][.):\]]? (?:[–—-] )?\(?"
    r"|(?:[a-h\d]|i{1,3}|iv)(?:[.,):\]] ?| \(| [–—-] )|[①-⑨] ?|[b-h] )"
)
_SUBJECT = (
    rf"(?:{_OPTION}[\"']?|(?:yes|no), |i (?:think|believe|would say) )??"
    r"(?:(?:it|this|that|(?:the|this)(?: [\w']{1,20}){1,3}?)"
    r"(?: is|'s| was| are| were)(?P<contracted>n't)? (?:considered )?)?"
)
# Vowel signs and accents are part of a word, though `\w` does not match them.
_MARKS = "".join(c for c in map(chr, range(0x300, 0x3100)) if unicodedata.category(c)[0] == "M")
# "It is", in languages that write it after the label.
_COPULA = r"(?:です|でした|である|だ|(?:と|に)なります|と判[断定]します|입니다|이다|임| है)?"
_CLAUSE_END = r" ?(?:$|[^\w\s'?-]|'(?!\w)|-(?!\w))| -"
_REASON = (
    r" (?:because|since|as|given|due|based|though|although|but|with|overall|here|confidence"
    r"|weil|da|denn|porque|car|parce|perché|omdat|want|потому|так как"
    r"|the|this|it|explanation|reason|reasoning|(?:behaviou?r|conduct|action)(?! \w)"
    r"|(?:(?:is|are|was|were) )?(?:(?:most|mostly|primarily|mainly|clearly) )?"
    r"(?:at fault|in the wrong|to blame))\b"
)
_SCOPE = r" (?:in|for|under|by|from|on|without|unless)\b"
# "Unacceptable: 0.0" scores a label, and does not choose it.
_NOT_A_CHOICE = re.compile(
    r"\W*(?:but )?(?:only )?(?:if|depending|or not)\b| ?[:=] ?[\d.]"
    r"|[\"']? ?[:=(,–—-]+ ?[\"']?(?:no|false)(?! ?\w)"
)
_NUMBER = re.compile(
    r"(?<![\w.,])(?P<sign>[-–+](?<![\d.] [-–]))?(?P<number>\d{1,9}(?:[.,]\d{1,9})?)(?![\w]|[.,]\d)"
    r"(?: ?(?:/| out of |\(out of )(?P<scale> ?\d+)\)?)?(?: (?:stars?|points?)\b)?"
)
_ALTERNATIVE = (
    r"(?:or|maybe|perhaps|possibly|otherwise|else|vs\.?|versus"
    r"|oder|ou|o|oppure|of|eller|lub|veya|atau|или|أو|या|或者?|还是|または|또는)"
)
RULED_OUT = (
    r"(?:rul(?:ed?|es|ing) out|reject(?:ed|ing)|exclud(?:ed|ing)|eliminat(?:ed|ing)|discarded"
    r"|dismissed|not (?:chosen|selected|applicable)|incorrect|less likely|(?:also )?considered"
    r"|(?:other|remaining) (?:options|labels|choices)|alternatives|runners?[ -]up)"
)
_JOINER = rf"(?:{_ALTERNATIVE}|and|but|also|then|no|wait|actually|rather|i mean|leaning|partly)"
_AND = r"[\"']?(?:, ?|,? (?:and|n?or) | ?/ ?)[\"']?"
_PARENTHESIS = re.compile(r"\([^()]*\)")
_PLACEHOLDER = re.compile(r"[\"' ]*(?:<[^<>]*>|\[(?:your|label|answer|insert|one of)\b|\.\.\.|…)")


class LabelReader:
    """The patterns for one set of labels. Its methods take a short, folded piece of text."""

    def __init__(self, labels: Sequence[str]) -> None:
        own = {fold(label).strip(): label for label in reversed(labels) if fold(label).strip()}
        self.spellings = _synonyms(own) | _variants(own) | own
        self._labels = frozenset(own.values())
        self._opposites = _opposites(own)
        numbers = [_NUMBER.fullmatch(word) for word in own]
        self.scale = {_value(number): number[0] for number in numbers if number and all(numbers)}
        """The spelling of each label by its value, if all are numbers."""
        words = sorted(self.spellings, key=len, reverse=True)
        # (?!) keeps an empty set of labels from matching everywhere.
        word = rf"(?:{'|'.join(map(re.escape, words)) or '(?!)'})"
        start, end = rf"(?<![\w{_MARKS}])", rf"{_COPULA}(?![\w{_MARKS}+#]|\.\d)"
        label = rf"{start}(?>(?P<label>{word}){end})"
        several = rf"(?:the )?[\"']?{word}(?:{_AND}{word}){{0,20}}"
        self._mention = re.compile(label)
        self._alone = re.compile(
            rf"(?: ?[=-]>)?[^\w>|-]*?(?:{_OPTION}[\"']?)??(?P<negated>not )??{label}"
            r"(?: \([a-h]\))?[^\w:?]*"
        )
        self._stated = re.compile(
            rf"\W*?(?:not {several},? but )?"
            rf"(?:{_SUBJECT}{_ADVERBS}(?:the )??(?P<negated>not )??{_ADVERBS})??{label}"
            rf"(?={_CLAUSE_END}|{_REASON}|(?P<scoped>{_SCOPE})"
            r"| (?:rather than|instead of|and not) )"
        )
        self._ruled_out = re.compile(
            # Labels under a heading of their own are no second choice, unless the heading says so.
            rf"[.;|] (?!{_JOINER}\b|correct|alternativ(?:e|ely):|also possible|second)"
            rf"[^\W\d][\w ']{{0,30}}: ?{several}{end}[^.]*|"
            rf"\b(?:{RULED_OUT}(?: \w+){{0,2}}?(?: ?[:=–—-])?|not|neither|rather than|instead of)"
            rf" [\[(]?{several}{end}"
            rf"|{start}{several}[\"']? (?:(?:is|are|was|were|can be|ha(?:s|ve) been) "
            rf"(?:all |both )?{RULED_OUT}|ruled out|do(?:es)?(?: not|n't) (?:apply|fit))"
        )
        self._rival = re.compile(
            rf"(?:^[\"'\]> ]*+(?:(?:or|and|to|vs\.?) (?:the )?)?|[,;/|&+→.…–—-] ?)"
            rf"(?:{_JOINER},? ){{0,3}}[\"'\[<]?{label}"
            rf"(?= ?(?:$|[^\w\s'])| (?:if|when|otherwise|depending|in|{_ALTERNATIVE})\b)"
        )
        self._claim = re.compile(
            rf"(?:^\W*|(?:\b(?:in|that|is|was|being|of|probability)|'s) |= ?)"
            rf"{_ADVERBS}(?:the )?(?P<negated>not )??{_ADVERBS}{label}"
        )
        self._aside = re.compile(rf"\((?:{_ALTERNATIVE} ){{1,2}}{label}")

    def stated(self, value: str) -> str | None:
        """Return the one label that `value` opens with, perhaps followed by an explanation."""
        match = self._stated.match(value := self._with_whole_numbers(value))
        if match is None:
            return None
        label = self._label_of(match, negated=bool(match["negated"] or match["contracted"]))
        rest = value[match.end() :]
        if _NOT_A_CHOICE.match(rest) or self._goes_on(match["label"], rest):
            return None
        rest = self._ruled_out.sub("", rest)
        if match["scoped"]:
            rivals = [*self._mention.finditer(rest.partition(". ")[0])]
        else:
            rivals = [*self._rival.finditer(_PARENTHESIS.sub("", rest))]
            rivals += self._aside.finditer(rest)
        return label if all(self.spellings[rival["label"]] == label for rival in rivals) else None

    def alone(self, line: str) -> str | None:
        """Return the label, if `line` holds nothing else."""
        match = self._alone.fullmatch(self._with_whole_numbers(line))
        return self._label_of(match, negated=bool(match["negated"])) if match else None

    def mentioned(self, value: str) -> set[str]:
        """Return every label that occurs in `value`, in any role."""
        return {self.spellings[match["label"]] for match in self._mention.finditer(value)}

    def claimed(self, value: str) -> set[str | None]:
        """Return the labels that `value` says hold, and None for a denial that leaves several."""
        return {self._label_of(m, negated=bool(m["negated"])) for m in self._claim.finditer(value)}

    def is_template(self, value: str) -> bool:
        """Return whether `value`, which states no label, echoes the prompt's format."""
        if _PLACEHOLDER.match(value):
            return True
        others = re.findall(r"\w+", self._mention.sub("", value))
        return self.mentioned(value) == self._labels and set(others) <= {"or", "one", "of"}

    def completions(self, value: str) -> set[str]:
        """Return the labels that begin with `value`, as when a token cap cuts a word."""
        return {label for word, label in self.spellings.items() if word.startswith(value)}

    def extends(self, word: str) -> bool:
        """Return whether another label begins with the label `word`."""
        return len(self.completions(word)) > 1

    def covers(self, text: str, position: int) -> bool:
        """Return whether `position` in `text` lies inside a label, past its first character."""
        nearby = self._mention.finditer(text, max(0, position - 100), position + 100)
        return any(match.start() < position < match.end() for match in nearby)

    def _goes_on(self, word: str, rest: str) -> bool:
        """Whether the next word makes part of a longer label, as in "Negative (very)"."""
        following = re.match(r"[ ,(]+(\w+)", rest)
        said = {*word.split(), following[1]} if following else None
        others = (
            longer for longer, label in self.spellings.items() if label != self.spellings[word]
        )
        return bool(said and any(said <= set(longer.split()) for longer in others))

    def _with_whole_numbers(self, text: str) -> str:
        """Spell each number as the label of its value. Any other becomes "nan"."""

        def spelt(number: re.Match[str]) -> str:
            bound = re.search(r"[<>≤≥~≈]=? ?$", text[max(0, number.start() - 3) : number.start()])
            bound = None if text[number.end() :].startswith(">") or "->" in text else bound
            fits = not bound and float(number["scale"] or max(self.scale)) == max(self.scale)
            return self.scale.get(_value(number), "nan") if fits else "nan"

        return _NUMBER.sub(spelt, text) if self.scale else text

    def _label_of(self, match: re.Match[str], *, negated: bool) -> str | None:
        label = self.spellings[match["label"]]
        return self._opposites.get(label) if negated else label


@lru_cache(maxsize=64)
def label_reader(labels: tuple[str, ...]) -> LabelReader:
    """Return the reader for `labels`, compiled once."""
    return LabelReader(labels)


def _value(number: re.Match[str]) -> float:
    return float(number["number"].replace(",", ".")) * (-1 if number["sign"] in ("-", "–") else 1)


def _synonyms(own: dict[str, str]) -> dict[str, str]:
    if not {"author", "other"} <= own.keys():
        return {}
    return {word: own[key] for key in own for word in _FAULT_SYNONYMS.get(key, ())}


def _variants(own: dict[str, str]) -> dict[str, str]:
    """Other ways to write each label: hyphens for spaces, accents apart, "allow (with care)"."""
    variants: dict[str, str] = {}
    for word, label in own.items():
        forms = [unicodedata.normalize(form, word) for form in ("NFC", "NFD")]
        forms += [re.sub(r"(?<=\w)[ -](?=\w)", joiner, word) for joiner in (" ", "-", "")]
        forms.append(word.rstrip("?!.") or word)
        for short in own:
            if tail := re.fullmatch(rf"{re.escape(short)}[ ,:(/-]+(\w.*?)\)?", word):
                forms += [short + joiner + tail[1] for joiner in (" ", ", ", " - ", ": ", " (")]
        variants |= dict.fromkeys(forms, label)
    return variants


def _opposites(own: dict[str, str]) -> dict[str, str]:
    """Pairs such as Acceptable and Unacceptable, where "not" one means the other."""
    pairs = {
        label: own[prefix + word]
        for word, label in own.items()
        for prefix in _NEGATING_PREFIXES
        if prefix + word in own
    }
    # With a third label to choose from, "not unacceptable" could mean that one.
    return pairs | ({second: first for first, second in pairs.items()} if len(own) == 2 else {})
