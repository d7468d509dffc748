"""How big and how risky an agent says that a piece of work is."""

from typing import Annotated

from pydantic import BeforeValidator

from runs.files.documents import Document

# An agent's own word for it. One that isn't on the scale counts as beyond every limit.
Assessment = Annotated[
    str | None, BeforeValidator(lambda word: None if word is None else str(word).strip().lower()[:40])
]


class Assessments(Document):
    size: Assessment = None
    complexity: Assessment = None
    risk: Assessment = None
    impact: Assessment = None

    @property
    def given(self) -> dict[str, str]:
        return {name: word for name in Assessments.model_fields if (word := getattr(self, name))}
