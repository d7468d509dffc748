import pytest
from playwright.sync_api import expect

from tests.support.asking import asked_or
from tests.support.missions import DONE, WRITE, definition, until

pytestmark = pytest.mark.slow


def test_an_answer_streams_in_under_what_is_being_typed_and_outlasts_a_restart(lab, serve, page):
    answer = f"echo ran >> $OUT/ran; echo '<b hx-post=x>First</b>'; {until('go')}; echo Second; {until('end')}"
    server = serve()
    mission = {"project_id": 1, "definition": definition(asked_or(answer, f"{WRITE}; {DONE}"))}
    server.post("missions", mission, code=201)
    page.goto(server.link + "?next=/cards/1/")
    expect(page.locator("#header")).to_contain_text("done")
    box = page.get_by_label("Your question")

    box.fill("Why a file?")
    page.get_by_role("button", name="Ask", exact=True).dblclick()
    expect(page.locator(".answer")).to_have_text("<b hx-post=x>First</b>")
    expect(box).to_have_value("")
    box.press_sequentially("And wh")
    place = box.bounding_box()
    (lab.out / "go").touch()
    expect(page.locator(".answer")).to_contain_text("Second")
    page.keyboard.type("y?")

    expect(box).to_have_value("And why?")
    assert box.bounding_box() == place

    server.kill()
    (lab.out / "end").touch()
    server.start()
    expect(page.locator("#inquiries .badge")).to_have_text("answered")
    expect(page.locator("#timeline")).to_contain_text("owner asked the agent: Why a file? (answered, cost unknown)")
    assert lab.noted("ran") == "ran"

    (lab.out / "end").unlink()
    page.goto(f"{server.url}/attempts/1/")
    box.fill("Once more?")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.locator(".answer")).to_have_count(2)
    page.get_by_role("button", name="Stop answering").click()
    expect(page.locator("#inquiries")).to_contain_text("owner stopped it.")
