"""Splitting shell text into commands and words, well enough to see what it runs.

Text that bash would refuse is read as far as it goes.
"""

import re
import shlex
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

UNKNOWN = "\0"  # stands in a word for a part whose value can't be told

_OPERATOR = re.compile(r"\d*(?:<<<|<<-?|>>|[<>]&|>\||<>|[<>])|&>>?|&&|\|\||;;|\|&|[;&|()\n]")
# Blanks, a comment, arithmetic, and a condition with no command in it.
_RUNS_NOTHING = re.compile(r"(?:[ \t\r]|\\\n)+|#[^\n]*|\(\([^()\n]*\)\)|\[\[ (?:(?!\$\()[^`\n])*? \]\]")
_NAME = re.compile(r"\$([A-Za-z_]\w*|[0-9@*#?!$])")
_KEYWORDS = frozenset({"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}", "esac"})


@dataclass
class SimpleCommand:
    """Its words are as they were written, with their quotes. A lone `(` or `)` opens or closes a subshell."""

    words: list[str] = field(default_factory=list)
    input_file: str = ""
    input_text: str = ""  # of a here-document
    is_piped_into: bool = False


def commands_in(text: str) -> list[SimpleCommand]:
    commands = [SimpleCommand()]
    redirection = ""
    open_cases = 0
    in_pattern = False  # of a `case`, up to its `)`
    for token, document in _tokens(text):
        current = commands[-1]
        if in_pattern and token != "esac":
            in_pattern = token != ")"
        elif _OPERATOR.fullmatch(token):
            redirection = token.lstrip("0123456789") if "<" in token or ">" in token else ""
            commands += [] if redirection else _after(token)
            in_pattern = token == ";;" and open_cases > 0
        elif redirection:
            current.input_file = token if redirection == "<" else current.input_file
            current.input_text += token.strip("'\"") if redirection == "<<<" else document
            redirection = ""
        elif token == "in" and current.words[:1] == ["case"]:
            open_cases += 1
            in_pattern = True
            commands.append(SimpleCommand())
        elif current.words or token not in _KEYWORDS:
            current.words.append(token)
            if token == "{" and current.words[0] == "function":
                current.words.clear()
        elif token == "esac":
            open_cases -= 1
            in_pattern = False
    return [command for command in commands if command.words]


def plain_words(text: str) -> Iterator[str]:
    """Every word without its quotes, whatever command it is in, and with nothing expanded."""
    for line in (text, *text.splitlines()):  # an apostrophe in a comment must not hide the lines after it
        lexer = shlex.shlex(line, posix=True, punctuation_chars="();<>|&`")
        lexer.whitespace_split = True
        with suppress(ValueError):
            yield from lexer


def _after(operator: str) -> list[SimpleCommand]:
    if operator in ("(", ")"):
        return [SimpleCommand([operator]), SimpleCommand()]
    return [SimpleCommand(is_piped_into=operator in ("|", "|&"))]


def _tokens(text: str) -> Iterator[tuple[str, str]]:
    """Each word or operator. With the word that ends a here-document comes the document."""
    at = 0
    previous = ""
    while at < len(text):
        if blank := _RUNS_NOTHING.match(text, at):
            at = blank.end()
            continue
        operator = None if text.startswith(("<(", ">("), at) else _OPERATOR.match(text, at)
        end = operator.end() if operator else _end_of_word(text, at)
        token = text[at:end]
        document = ""
        if previous.lstrip("0123456789") in ("<<", "<<-"):
            last_line = re.escape(re.sub(r"['\"\\]", "", token))
            if body := re.compile(rf"\n(.*?)^\t*{last_line}$", re.DOTALL | re.MULTILINE).search(text, end):
                document = body[1]
                text = text[: body.start()] + text[body.end() :]
        yield token, document
        previous = token
        at = end


def _end_of_word(text: str, start: int) -> int:
    at = start
    while at < len(text):
        is_array = text[at] == "(" and text[start:at].endswith("=")
        if text.startswith(("<(", ">("), at) or is_array:
            at = _end_of_group(text, text.index("(", at) + 1, ")")
        elif text[at] in " \t\r\n;&|()<>":
            break
        else:
            at = _end_of_part(text, at)
    return at


def _end_of_part(text: str, at: int, *, in_quotes: bool = False) -> int:
    """Where the quotation, substitution, escape or plain character that starts here ends."""
    if text[at] == "\\":
        return at + 2
    if text[at] == "`" or (text[at] == "'" and not in_quotes):
        return text.find(text[at], at + 1) + 1 or at + 1
    if text[at] == '"':
        return _end_of_group(text, at + 1, '"')
    if text.startswith(("$(", "${"), at):
        return _end_of_group(text, at + 2, ")" if text[at + 1] == "(" else "}")
    return at + 1


def _end_of_group(text: str, at: int, closer: str) -> int:
    while at < len(text) and text[at] != closer:
        if text[at] == "(" and closer == ")":
            at = _end_of_group(text, at + 1, ")")
        else:
            at = _end_of_part(text, at, in_quotes=closer == '"')
    return at + 1


def expand(word: str, variable: Callable[[str], str | None], output_of: Callable[[str], str]) -> list[str]:
    """The words that this one becomes. `variable` gives None for a variable that the script has not set."""
    separator = "\x01"
    text = ""
    at = 0
    in_quotes = False
    while at < len(word):
        name = _NAME.match(word, at)
        end = name.end() if name else at + 1 if word[at] == '"' else _end_of_part(word, at, in_quotes=in_quotes)
        part = word[at:end]
        if part == '"':
            in_quotes = not in_quotes
        elif word.startswith(("<(", ">("), at) and not in_quotes:
            output_of(word[at + 2 : -1])
            return [UNKNOWN]
        elif len(part) > 1 and part[0] in "$`":
            value = _substitute(part, variable, output_of)
            is_split = not in_quotes or "@" in part
            text += separator.join(value.split()) if is_split else value
        else:
            text += part[1:-1] if len(part) > 1 and part[0] == "'" else part.removeprefix("\\").strip("\n") or part[-1]
        at = end
    return [each for each in text.split(separator) if each]


def _substitute(part: str, variable: Callable[[str], str | None], output_of: Callable[[str], str]) -> str:
    if part.startswith("$(("):
        return UNKNOWN
    if part.startswith(("$(", "`")):
        return output_of(part.removeprefix("$")[1:-1])
    found = re.fullmatch(r"\$\{?(\w+|[@*])(?:\[[0@*]\])?(?:(:?[-=]|%/\*)(.*?))?\}?", part, re.DOTALL)
    if not found:
        return UNKNOWN
    name, operator, default = found.groups()
    value = variable(name)
    if operator == "%/*":
        return value.rpartition("/")[0] if value else UNKNOWN
    if operator and not value:
        return " ".join(expand(default, variable, output_of))
    return UNKNOWN if value is None else value
