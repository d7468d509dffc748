from hypothesis import given
from hypothesis import strategies as st

from runs.files import journal
from runs.files.documents import Document


class Entry(Document):
    text: str


def texts(path, offset=0):
    return [entry.text for entry, _ in journal.read(path, Entry, offset)]


def test_a_half_written_entry_is_left_for_the_next_read(tmp_path):
    path = tmp_path / "journal"
    path.write_bytes(b'{"text": "a"}\n{"te')
    ((_, offset),) = journal.read(path, Entry)
    path.write_bytes(b'{"text": "a"}\n{"text": "b"}\n')
    assert texts(path, offset) == ["b"]


def test_a_bom_crlf_and_blank_lines_are_read(tmp_path):
    path = tmp_path / "journal"
    path.write_bytes(b'\xef\xbb\xbf{"text": "a"}\r\n\r\n{"text": "b"}\r\n\r\n')
    journal.append(path, Entry(text="c"))
    assert texts(path) == ["a", "b", "c"]


@given(st.lists(st.text(), min_size=1, max_size=4), st.data())
def test_wherever_a_journal_is_torn_every_whole_entry_survives_an_append(tmp_path_factory, written, data):
    path = tmp_path_factory.mktemp("journal") / "journal"
    for text in written:
        journal.append(path, Entry(text=text), durable=False)
    content = path.read_bytes()
    cut = data.draw(st.integers(0, len(content)))
    path.write_bytes(content[:cut])
    whole = written[: content[: cut + 1].count(b"\n")]
    assert texts(path) == whole
    journal.append(path, Entry(text="next"), durable=False)
    assert texts(path) == [*whole, "next"]
