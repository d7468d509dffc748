"""The morning's summary as plain text, for a digest or a terminal."""

from control.services.morning.entries import Entry, Morning, Section
from runs.files.text import counted


def in_words(morning: Morning, *, with_commands: bool = False) -> str:
    """All but its headline."""
    sections = {"Needs you": morning.waiting, "Stopped": morning.stopped, "Landed": morning.landed}
    parts = [_section(title, section, with_commands) for title, section in sections.items() if section.count]
    at_work = f" {counted(morning.at_work, 'run')} still at work." if morning.at_work else ""
    return "\n\n".join([f"Since {morning.since:%a %d %b %H:%M} UTC.{at_work}", *parts])


def _section(title: str, section: Section, with_commands: bool) -> str:
    lines = [f"{title} ({section.count:,})", *(_entry(entry, with_commands) for entry in section.entries)]
    if section.left_out:
        lines.append(f"- and {section.left_out:,} more")
    return "\n".join(lines)


def _entry(entry: Entry, with_commands: bool) -> str:
    name = f"{entry.title} ({entry.place})" if entry.place else entry.title
    lines = [f"- {name}: {entry.words}" + (f" It spent {entry.cost.words}." if entry.cost else "")]
    if with_commands:
        lines += [f"    {detail.words}" for detail in entry.details]
        lines.append(f"    Next: {entry.action.command or entry.action.label}")
    return "\n".join(" " * (len(line) - len(line.lstrip())) + " ".join(line.split()) for line in lines)
