"""Following `make`: its Makefile, what that includes, and the recipes that the named targets lead to."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from runs.attempt.protection.options import split_options, values_of
from runs.attempt.protection.shell import UNKNOWN
from runs.attempt.protection.trail import ROOT, Scope, Trail, has_a_checks_word

_NAMES = ("GNUmakefile", "makefile", "Makefile")  # in the order in which make tries them
_WITH_VALUE = ("-C", "--directory", "-f", "--file", "--makefile", "-I", "--include-dir", "-o", "-W")
_BUILT_IN = {"MAKE": "make", "CC": "cc", "CXX": "c++", "AR": "ar", "RM": "rm", "SHELL": "sh"}
_ASSIGNMENT = re.compile(r"(?:(?:export|override)\s+)*([^\s:=#+?!]+)\s*(:{0,3}=|[+?!]=)\s*(.*)")
_INCLUDE = re.compile(r"(-|s)?include\s+(.*)")
_INNERMOST_REFERENCE = re.compile(r"\$(?:\(([^()$]*)\)|\{([^{}$]*)\}|([^({$]))")
_DOLLAR = "\x03"  # stands for `$$` while references are replaced
_MOST_STEPS = 20
_LONGEST = 100_000


@dataclass
class MakeRule:
    prerequisites: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)


def follow_make(trail: Trail, arguments: list[str], scope: Scope) -> None:
    options, operands = split_options(arguments, _WITH_VALUE, anywhere=True)
    for folder in values_of(options, "-C", "--directory"):
        scope = scope.subshell(folder)
    named = values_of(options, "-f", "--file", "--makefile")
    goals = [word for word in operands if "=" not in word and not word.isdigit()]
    if UNKNOWN in "".join([scope.cwd, *named]):
        trail.cannot_tell(scope, " ".join(["make", *arguments]))
        return
    paths = [trail.protect(name, scope) for name in named] if named else [trail.protect_first(_NAMES, scope)]
    found = [path for path in paths if path]
    if not found or not trail.is_first("make", scope.cwd, *found, *operands):
        return
    if UNKNOWN in "".join(goals):
        trail.cannot_tell(scope, " ".join(["make", *arguments]))
    given = dict(word.split("=", 1) for word in operands if "=" in word)
    makefile = Makefile(trail, scope.inside(found[0]), given)
    for path in found:
        makefile.read(path)
    for goal in goals or makefile.default_goal:
        makefile.build(goal)


class Makefile:
    """Both sides of a conditional are read, since either may be taken."""

    def __init__(self, trail: Trail, scope: Scope, given: dict[str, str]) -> None:
        self._trail = trail
        self._scope = scope
        self._given = given
        self._variables = {**_BUILT_IN, **scope.variables, "CURDIR": scope.cwd, "PWD": scope.cwd}
        self._rules: dict[str, MakeRule] = {}
        self._read: set[str] = set()
        self._built: set[str] = set()

    @property
    def default_goal(self) -> list[str]:
        first = [target for target in self._rules if not target.startswith(".") and "%" not in target][:1]
        return self._expand(self._variables.get(".DEFAULT_GOAL", "")).split() or first

    def read(self, path: str) -> None:
        if path in self._read:
            return
        self._read.add(path)
        self._variables["MAKEFILE_LIST"] = f"{ROOT}/{path}"
        text = re.sub(r"\\\r?\n\s*", " ", self._trail.repository.read(path))
        for name, body in re.findall(r"(?ms)^define\s+([\w.-]+)[^\n]*\n(.*?)^endef", text):
            self._variables[name] = body
        current: list[MakeRule] = []
        for line in re.sub(r"(?ms)^define\s.*?^endef", "", text).splitlines():
            statement = line.partition("#")[0].strip()
            if line.startswith("\t") and current:
                for rule in current:
                    rule.recipe.append(line)
            elif assignment := _ASSIGNMENT.fullmatch(statement):
                self._assign(*assignment.groups())
            elif include := _INCLUDE.fullmatch(statement):
                self._include(include[2])
            elif ":" in statement and not statement.startswith(("if", "else")):
                current = self._add_rule(statement)

    def build(self, target: str, patterns_left: int = 3) -> None:
        """Follow the recipes that making this target runs."""
        if target in self._built:
            return
        self._built.add(target)
        rules = [(self._rules[target], "")] if target in self._rules else []
        if patterns_left and not (rules and rules[0][0].recipe):
            rules += self._pattern_rules(target)
        for rule, stem in rules:
            prerequisites = [name.replace("%", stem) for name in rule.prerequisites]
            for name in prerequisites:
                self.build(name, patterns_left - bool(stem))
            automatic = {"@": target, "*": stem, "<": " ".join(prerequisites[:1]), "^": " ".join(prerequisites)}
            lines = [re.sub(r"(?m)^[\s@+-]+", "", self._expand(line, automatic)) for line in rule.recipe]
            for line in ["\n".join(lines)] if ".ONESHELL" in self._rules else lines:
                self._trail.follow(line, self._scope.subshell())
        if rules and self._would_be_skipped_if_made(target):
            self._trail.forbid(target, self._scope)

    def _pattern_rules(self, target: str) -> list[tuple[MakeRule, str]]:
        patterns = {name: re.escape(name).replace("%", "(.+)", 1) for name in self._rules if "%" in name}
        return [(self._rules[name], stem[1]) for name, form in patterns.items() if (stem := re.fullmatch(form, target))]

    def _would_be_skipped_if_made(self, target: str) -> bool:
        """With a file named `test`, make has nothing to do for `make test`, unless that target is phony."""
        recipe = "\n".join(self._rules.get(target, MakeRule()).recipe)
        is_phony = target in self._rules.get(".PHONY", MakeRule()).prerequisites
        makes_it = re.search(rf"\$@|(-o|>|touch)\s*{re.escape(target)}", recipe)
        is_a_word = bool(re.fullmatch(r"[\w-]+", target))
        return bool(recipe) and is_a_word and has_a_checks_word(target) and not (is_phony or makes_it)

    def _assign(self, name: str, operator: str, value: str) -> None:
        if operator == "!=":
            value = f"$(shell {value})"
        if operator.startswith((":", "!")):
            value = self._expand(value).replace("$", "$$")
        if operator == "+=":
            value = f"{self._variables.get(name, '')} {value}"
        if operator != "?=" or name not in self._variables:
            self._variables[name] = value

    def _include(self, names: str) -> None:
        for name in self._expand(names).split():
            if UNKNOWN in name and not names.endswith((".d", ".d)")):  # those are a compiler's lists of headers
                self._trail.cannot_tell(self._scope, f"include {names}")
            for each in self._matching(name) if "*" in name else [name]:
                if each.endswith((".mk", ".make", ".local")):
                    self._trail.forbid(each, self._scope)
                if path := self._trail.protect(each, self._scope):
                    self.read(path)

    def _matching(self, pattern: str) -> list[str]:
        wanted = self._scope.path(pattern) or ""
        paths = self._trail.repository.paths
        matching = [path for path in paths if path.count("/") == wanted.count("/") and fnmatchcase(path, wanted)]
        return [f"{ROOT}/{path}" for path in sorted(matching)]

    def _add_rule(self, statement: str) -> list[MakeRule]:
        heading, _, inline = statement.partition(";")
        targets, _, prerequisites = self._expand(heading).partition(":")
        if assignment := _ASSIGNMENT.fullmatch(prerequisites.strip()):  # for these targets alone
            self._assign(*assignment.groups())
            return []
        rules = [self._rules.setdefault(target, MakeRule()) for target in targets.split()]
        for rule in rules:
            rule.prerequisites += prerequisites.rpartition(":")[2].replace("|", " ").split()
            rule.recipe += [inline] if inline else []
        return rules

    def _expand(self, text: str, automatic: dict[str, str] | None = None) -> str:
        variables = {**self._variables, **self._given, **(automatic or {})}

        def value(reference: re.Match[str]) -> str:
            name = reference[1] or reference[2] or reference[3] or ""
            function, _, argument = name.partition(" ")
            if argument:
                return self._call(function, argument, variables)
            return variables.get(name, UNKNOWN)

        for _ in range(_MOST_STEPS):
            text, count = _INNERMOST_REFERENCE.subn(value, text.replace("$$", _DOLLAR)[:_LONGEST])
            if not count:
                break
        return text.replace(_DOLLAR, "$")

    def _call(self, function: str, argument: str, variables: dict[str, str]) -> str:
        if function == "shell":
            return self._trail.follow(argument.replace(_DOLLAR, "$"), self._scope.subshell())
        if function == "wildcard":
            return " ".join(path for pattern in argument.split() for path in self._matching(pattern))
        if function == "call":
            name, *values = argument.split(",")
            body = variables.get(name.strip(), UNKNOWN)
            for number, each in enumerate(values, 1):
                body = body.replace(f"$({number})", each).replace(f"${number}", each)
            return body
        if function == "dir":
            return argument.rpartition("/")[0] + "/" if "/" in argument else "./"
        is_unchanged = function in ("abspath", "realpath", "strip", "sort", "firstword", "lastword")
        return argument if is_unchanged else "" if function in ("info", "warning", "error") else UNKNOWN
