"""The annotation page on a tablet and a phone, by touch alone."""

import pytest
from playwright.sync_api import expect

import ragjury
from ragjury._core.workspace import open_workspace
from tests.support.dashboard import expect_title, main_of, open_queue, settle, status
from tests.support.reviewing import MIXED, labels, make_queue

FINGER_PX = 44
# Whether a node is what a finger would hit at its own centre.
IS_IN_REACH = """node => {
  const { x, y, width, height } = node.getBoundingClientRect();
  return node.contains(document.elementFromPoint(x + width / 2, y + height / 2));
}"""


def tap(page, name):
    """Tap a button, which must be large enough and in view without scrolling."""
    button = page.locator(".annotation").get_by_role("button", name=name).first
    box = button.bounding_box()
    assert min(box["width"], box["height"]) >= FINGER_PX, name
    assert button.evaluate(IS_IN_REACH), name
    button.tap()


def expect_whole_width(page, width):
    """The texts have the screen's width, with no sidebar beside or over them."""
    expect(page.get_by_test_id("stSidebar")).not_to_be_in_viewport()
    page.wait_for_function(f"document.querySelector('.case').offsetWidth > {0.9 * width}")
    assert main_of(page).evaluate("main => main.scrollWidth <= main.clientWidth")


@pytest.mark.parametrize(("width", "height"), [(390, 844), (820, 1180)], ids=["phone", "tablet"])
def test_every_kind_of_queue_works_by_touch(serve, new_page, width, height):
    case = {"question": "Why?", "answer": "True, made up.", "contexts": ["A long text. " * 400]}
    for name in ("run", "rival"):
        ragjury.evaluate([{"id": n, **case} for n in "ab"], name=name, metrics="grounding")
    workspace = open_workspace()
    make_queue(workspace, "answers", rubric=MIXED)
    make_queue(workspace, "pairs", runs=["run", "rival"], rubric=None, mode="pairs")
    make_queue(workspace, "passages", rubric=None, mode="passages")
    page = new_page(viewport={"width": width, "height": height}, has_touch=True, is_mobile=True)
    open_queue(page, serve().url, "answers")
    expect_whole_width(page, width)

    tap(page, "Skip")
    tap(page, "Undo")
    # A long press selects like this, and a tap may clear the selection before it clicks.
    page.locator(".markable").evaluate(
        "node => getSelection().setBaseAndExtent(node.firstChild, 6, node.firstChild, 13)"
    )
    page.evaluate("addEventListener('pointerup', () => getSelection().empty())")
    tap(page, "Mark unsupported")
    for name in ("Flag", "3 c", "N No", "2 cold", "Done", "Skip", "My labels"):
        tap(page, name)
    expect(page.locator(".annotation tr")).to_have_count(2)
    tap(page, "Amend")
    tap(page, "Cancel")
    expect(status(page)).to_have_text("✓ All saved")
    ((_, _, label),) = labels(workspace, "answers")
    assert label.answers == {"score": 3, "safe": False, "tone": "cold", "faults": []}
    assert (label.flagged, [(span.start, span.end) for span in label.spans]) == (True, [(6, 13)])

    for queue, choice, answer in (("pairs", "Tie", "Tie"), ("passages", "Not at all", 0)):
        page.get_by_test_id("stExpandSidebarButton").tap()
        page.get_by_test_id("stSidebar").get_by_role("link", name="Review").tap()
        expect_title(page, "waiting for you")
        settle(page)
        page.locator(f"a[href$='queue={queue}']").tap()
        expect(page.locator(".annotation h1")).to_have_text(queue)
        expect_whole_width(page, width)
        tap(page, choice)
        expect(status(page)).to_have_text("✓ All saved")
        assert [list(label.answers.values()) for *_, label in labels(workspace, queue)] == [
            [answer]
        ]
