"""A golem's dream journal, with its hypotheses and directives."""

from bardo import Dreams, dream_words
from bardo_contracts.dreams import Dream
from bardo_tui.document import Document
from bardo_tui.view import BACK, Page


class Journal(Page[Dreams]):
    BINDINGS = [BACK]

    def __init__(self, golem: str) -> None:
        super().__init__()
        self._golem = golem

    def fetch(self) -> Dreams:
        return self.clade.attach(self._golem).dreams()

    def document(self, data: Dreams) -> tuple[str, Document]:
        page = Document()
        for directive in data.directives:
            page.say(f"Asked to {directive.action}: {directive.text}", "yellow")
        page.heading("Findings")
        for it in data.hypotheses:
            about = "; ".join(filter(None, [dream_words.standing(it), dream_words.feeling(it)]))
            page.facts([(f"#{it.number or '-'}", f"{it.text} ({about})")])
        if not data.hypotheses:
            page.say(dream_words.NOTHING_FOUND, "dim")
        _add(page, "Its journal", data.journal)
        if data.inherited:
            _add(page, dream_words.legacy_heading(data.inherited), data.inherited.journal)
        return dream_words.summary(data), page


def _add(page: Document, heading: str, journal: list[Dream]) -> None:
    if journal:
        page.heading(heading).facts((f"{age}: {what}", text) for age, what, text in dream_words.entries(journal))
