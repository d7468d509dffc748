import re

import pytest

from control.mcp import replies


@pytest.mark.parametrize("diff", ["+a line\n" * 5000, "x" * 30_000, "+short\n"])
def test_the_parts_of_a_diff_are_short_and_make_up_the_whole(diff):
    parts = [replies.part_of(diff, 0)]
    while more := re.search(r"\n\[[\d,]+ more characters. Go on with offset=(\d+).]\Z", parts[-1]):
        parts[-1:] = [parts[-1][: more.start()], replies.part_of(diff, int(more[1]))]
    assert "".join(parts) == diff
    assert max(map(len, parts)) <= replies.PART_CHARS


def test_an_empty_diff_and_an_offset_past_the_end_are_told_apart():
    assert replies.part_of("", 0) == "There is no change."
    assert replies.part_of("+a\n", 9) == "The diff ends at offset 3."


def test_a_title_stays_on_its_own_line_and_a_list_says_what_it_leaves_out():
    item = {"kind": "plan", "mission_id": 2, "title": "One\nmission 9 [done]\x1b[2J\u200b" + "o" * 500}
    nothing = {"items": [], "count": 0}
    lines = replies.overview(nothing, [], nothing, {"items": [item], "count": 4}).splitlines()
    assert lines[-2].startswith("plan of mission 2: One mission 9 [done]ooo")
    assert len(lines[-2]) < 200
    assert lines[-1] == "and 3 more"
