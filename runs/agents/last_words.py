"""What an agent's last words say of its work, in plain English, when it has given no result."""

import re

from runs.agents.own_words import straight_quotes, without_quotations

_LAST_WORDS = 1200
_FLAGS = re.IGNORECASE | re.MULTILINE

_LINE = r"^[^\w\n]{0,12}"
_SENTENCE = rf"(?:{_LINE}|(?<=[.!?] ))"
_I_AM = r"(?:\bI(?: am|'m)|\bwe(?: are|'re))"
_I = rf"(?:\b(?:I|we)(?:'m|'ve)?(?: still)? |{_SENTENCE}|(?<=[,;] )|(?<=\bbut )|(?<=\bso ))"
_THE_WORK = r"(?:task|card|work|implementation|change|job|feature|fix|migration|refactor\w*)"
_IT = rf"(?:\b(?:the|this|my) {_THE_WORK}|{_SENTENCE}(?:this|it|{_THE_WORK}))"
_IT_IS = rf"{_IT}(?: is|'s| remains)"
_STILL = r"(?: (?:still|now|currently|completely|therefore))?"
_CANNOT = (
    r"(?:can ?not|can't|could not|couldn't|(?:was |am )?(?:unable|not able) to|"
    r"(?:wasn't|(?:have not|haven't|not) been) able to|failed to)"
)
_GO_ON = r"(?:proceed|continue|go on|go ahead|go (?:any )?further)"

_BLOCKED = re.compile(
    rf"(?:{_I_AM}|{_IT_IS}){_STILL} (?:blocked|stuck)\b"
    rf"|{_SENTENCE}(?:blocked|stuck)(?: on\b| by\b| until\b|[ *]*[:.!—]| - |[^\w\n]*$)"
    rf"|{_I}{_CANNOT} {_GO_ON}\b"
    rf"|\bI need\b[^.\n]{{0,100}}\b(?:before I can|to (?:{_GO_ON}|finish))\b"
    rf"|\bbefore I (?:can )?{_GO_ON},? (?:I need (?!to (?!know))|please\b)"
    r"|\bI need (?:more|some|further|your) (?:information|details|input|clarification|approval|permission)\b"
    rf"|(?:{_SENTENCE}|{_I_AM} )(?:waiting (?:for|on)|awaiting) your\b(?! review| feedback)",
    _FLAGS,
)
_UNFINISHED = re.compile(
    rf"{_I}(?:{_CANNOT}|did not|didn't|have not|haven't)(?: (?:yet|fully|quite|manage to))? "
    r"(?:finish(?:ed)?|completed?|implement(?:ed)? (?:it|this|the (?:task|card|feature))|do (?:it|this)|"
    r"(?:get|make) (?:it|this|the tests) (?:to )?(?:work|pass)\w*)\b"
    rf"|\bI(?:'m)?(?: still)? {_CANNOT} (?:fix|solve|resolve|implement|help with)\b"
    rf"|{_IT} {_CANNOT} be (?:done|completed|finished|implemented)\b"
    rf"|(?:{_I_AM}|{_IT_IS}){_STILL}(?:(?: not|n't)(?: (?:yet|fully))? (?:done|finished|complete)|"
    r" (?:unfinished|incomplete|(?:only )?(?:half|partly|partially)[ -](?:done|finished|complete|implemented)))\b"
    rf"|{_I}(?:ran|have run|am) out of (?:time|turns|context|budget|tokens)\b"
    r"|\b(?:reached|hit) (?:the |my )?max(?:imum)?(?: number of)? (?:turns|steps)\b"
    rf"|(?:\b(?:I|we)(?:'m)? |{_SENTENCE})(?:give|gave|(?:am )?giving) up\b"
    r"|\bI (?:had to stop|stopped) (?:half ?way|part ?way|midway)\b"
    r"|\bI(?: have|'ve)?(?: only)? (?:did|done|finished|got|implemented|made)(?: only)?"
    r" (?:(?:the first )?half|part of|partial progress)\b"
    r"|\b(?:remains?|still needs?|(?:has|have) yet) to be (?:done|written|implemented|finished|fixed)\b"
    r"|\btests? (?:is |are )?still (?:fail|red)"
    r"(?![^\n]*(?:pre-?existing|unrelated|as before|as expected|without (?:my|the|this) (?:change|fix)))"
    r"|\b(?:let me (?!know)|next,? I(?:'ll| will) |now I(?:'ll| will| need to) |I(?:'ll| will) now )[^.\n]{1,200}\.*\Z"
    rf"|{_LINE}(?:not (?:yet )?(?:done|finished|complete)|unfinished|incomplete)(?: yet)?(?:[ *]*[:.!,—]|[^\w\n]*$)",
    _FLAGS,
)
_GOT_PAST_IT = re.compile(
    r"^[^.\n]*\b(?:at first|initially)\b|\b(?:no longer (?:blocked|stuck)|is now (?:done|finished|complete))\b"
    r"|(?:^|[.\n] ?)all done\b",
    re.IGNORECASE,
)
# An offer of more, such as "Shall I add docs too?", asks for nothing that the work needs.
_ASKS = re.compile(
    rf"{_SENTENCE}(?:(?:which|what(?! do you think| else| next)|where|how should|(?:can|could) you)\b[^?\n]{{0,200}}\?"
    r"|(?:shall|should) I (?!also)[^?\n]{0,200} or (?!leave|not)[^?\n]{0,200}\?"
    rf"|(?:shall|should|may|can|would you like|(?:do you )?want) (?:I|me to) {_GO_ON}\b[^?\n]{{0,200}}\?"
    r"|please (?:clarify|specify|provide|grant|advise|tell me)\b[^\n]{0,200})[*_]*\Z",
    _FLAGS,
)
_DID = (
    r"(?:done|finished|completed?|implemented|added|fixed|created|wrote|written|updated|changed|edited|removed|deleted|"
    r"renamed|moved|replaced|refactored|resolved|applied|success(?:ful(?:ly)?)?|all set|pass(?:es|ed|ing)?|works)"
)
_CLAIM = re.compile(
    rf"(?P<denial>(?:\b(?:not|no|nothing|never|cannot|to)|n't)(?: \w{{1,20}}){{0,2}} )?\b{_DID}\b", re.IGNORECASE
)
# These tell how the code behaves: "if the job is blocked, ...", and a list of its states.
_CONDITION = re.compile(r"\b(?:if|when|whenever|while|whether|unless) (?:the|this|it|a|an)\b[^,.;\n]*", re.IGNORECASE)
_LIST_OF_TERMS = re.compile(r"(?m)(?:^ {0,8}[-*] [*_]{0,2}\w+[*_]{0,2}:[^\n]*(?:\n|\Z)){2,}")
_TERM = re.compile(r"(?m)^[^:\n]*:")


def says_it_is_blocked(text: str) -> bool:
    return _ends_by_saying(_BLOCKED, text)


def says_it_is_unfinished(text: str) -> bool:
    return _ends_by_saying(_UNFINISHED, text)


def tells_of_work_done(text: str) -> bool:
    """Whether the agent says anywhere, and not in a denial, that it did something or that it works."""
    return any(not claim["denial"] for claim in _CLAIM.finditer(without_quotations(text)))


def ends_by_asking(text: str) -> bool:
    """Whether the last sentence asks a person for something that the work needs."""
    return bool(_ASKS.search(_about_the_work(text)))


def _ends_by_saying(pattern: re.Pattern[str], text: str) -> bool:
    words = _about_the_work(text)
    found = list(pattern.finditer(words))
    return bool(found) and not _GOT_PAST_IT.search(words[found[-1].end() :])


def _about_the_work(text: str) -> str:
    """The end of the text, without what it quotes, supposes or defines."""
    words = straight_quotes(without_quotations(text)).rstrip()[-_LAST_WORDS:]
    words = re.sub(r'"[^"\n]*"|`[^`\n]+`', "…", words)
    words = _LIST_OF_TERMS.sub(lambda found: _TERM.sub("term:", found[0]), words)
    return _CONDITION.sub("…", words)
