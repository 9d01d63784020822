"""From documents to a golden set that a run is scored against, in the browser."""

import json
from pathlib import Path

from playwright.sync_api import expect

import ragjury
from ragjury._core import access
from ragjury._core.workspace import open_workspace
from ragjury._features.datasets import DatasetDraft
from ragjury._paths import bundled
from tests.support.dashboard import click, main_of, settle
from tests.support.documents import pdf, print_pdf
from tests.support.samples import HOSTILE


def demo_rows(name):
    return list(map(json.loads, bundled("data", "demo", f"{name}.jsonl").read_text().splitlines()))


def field(page, name):
    return page.locator(".desk").get_by_role("textbox", name=name, exact=True)


def expect_status(page, text):
    expect(page.locator(".desk [role=status]")).to_have_text(text)


def type_and_go_on(page, text):
    page.keyboard.insert_text(text)
    page.keyboard.press("Enter")


def open_writer(page, url, name="One"):
    page.context.add_cookies([{"name": "ragjury_reviewer", "value": name, "url": url}])
    page.goto(f"{url}/datasets?dataset=gold&view=write")
    expect(field(page, "Question")).to_be_focused()
    return page


def start_from_notes(write):
    write("notes/leave.md", "# Leave\n\nStaff get 25 days of leave.\n\n# Pay\n\nPay comes monthly.")
    write("notes/odd.txt", HOSTILE)
    ragjury.corpus.add("notes")
    ragjury.datasets.create("gold", corpus="notes")
    return DatasetDraft(open_workspace(), "gold")


def test_three_pdfs_become_a_checked_set_that_scores_a_run(serve, new_page, write):
    texts = {row["id"]: row["text"] for row in demo_rows("corpus")}
    paragraphs = list(texts.values())
    printer = new_page()
    files = [
        print_pdf(printer, Path(f"papers {n + 1}.pdf"), f"Part {n + 1}", paragraphs[19 * n :][:19])
        for n in range(3)
    ]
    files.append(write("scan.pdf", pdf(None)))
    workspace, server = open_workspace(), serve("dashboard", "--sign-in")
    pages = {role: new_page() for role in ("editor", "reviewer", "admin")}
    links = {
        role: f"{server.url}/#invitation={access.invite(workspace, role, role)}" for role in pages
    }
    editor, checker, admin = pages.values()

    editor.goto(links["editor"])
    editor.get_by_role("link", name="Write them from your documents").click()
    expect(editor.locator("h1")).to_have_text("No documents yet")
    editor.locator("input[type=file]").set_input_files(files)
    expect(main_of(editor)).to_contain_text("papers 3.pdf")
    click(editor, "Import the documents")
    expect(editor.locator("h1")).to_contain_text("3 documents")
    expect(main_of(editor)).to_contain_text("Left out: scan.pdf is a scan")
    editor.get_by_role("link", name="Start a dataset from these documents").click()
    expect(editor.locator("h1")).to_have_text("Start a dataset")
    settle(editor)
    editor.get_by_role("textbox", name="The dataset's name").fill("gold")
    click(editor, "Start writing")

    # From here on, the editor uses only the keyboard.
    answerable = [row for row in demo_rows("golden") if row.get("relevant_ids")][:19]
    for row in answerable:
        expect(field(editor, "Question")).to_be_focused()
        type_and_go_on(editor, row["question"])
        type_and_go_on(editor, row["reference"])
        expect(editor.locator(".found input").first).to_be_focused()
        editor.keyboard.press("Space")
        editor.keyboard.press("Enter")
        type_and_go_on(editor, "easy, topic = papers")
    editor.keyboard.type("Who won the World Cup in 2002?")
    for key in ("Escape", "n", "Control+Enter"):
        editor.keyboard.press(key)
    expect(editor.locator(".desk")).to_contain_text("20 cases in the draft")
    expect_status(editor, "✓ All saved")

    editor.get_by_role("link", name="Have them checked").click()
    click(editor, "Send 20 cases to be checked")
    editor.get_by_role("link", name="Check the cases in Check gold").click()
    expect(editor.locator(".desk")).to_contain_text("You wrote 20 of the 20 cases left")

    checker.goto(links["reviewer"])
    checker.get_by_role("link", name="Check", exact=True).click()
    for number, row in enumerate([*answerable, {"question": "Who won the World Cup in 2002?"}]):
        expect(field(checker, "Question")).to_have_value(row["question"])
        if number == 0:
            checker.keyboard.type("au")
            expect(field(checker, "Question")).to_have_value(row["question"])
            checker.keyboard.type("xIs this a sure answer?\n")
        elif number == 1:
            checker.keyboard.type("r Says the paper.")
            checker.keyboard.press("Control+Enter")
        else:
            checker.keyboard.press("a")
    expect(checker.locator(".desk")).to_contain_text("Every case is checked")

    editor.goto(f"{server.url}/datasets?view=checking")
    expect(main_of(editor)).to_contain_text("19 of 19 cases approved")
    expect(main_of(editor)).to_contain_text("Is this a sure answer?")
    editor.get_by_role("link", name="Unpublished (19)").click()
    click(editor, "Publish version 1")
    expect(editor.locator("h1")).to_have_text("Version 1 has 19 cases")
    editor.goto(f"{server.url}/import")
    expect(main_of(editor)).to_contain_text("Your role, editor, does not include this page")

    golden = ragjury.datasets.load("gold")
    corrected = golden.iloc[0]
    assert "Says the paper." in corrected.reference
    assert (corrected.tags, corrected.topic, corrected.review_status) == (
        "easy",
        "papers",
        "approved",
    )
    assert corrected.relevant_ids[0].startswith("papers 1.pdf#")
    assert texts[answerable[1]["relevant_ids"][0]] in corrected.reference_contexts[0]
    assert list(golden.answerable) == [True] * 18 + [False]

    # The system has chunks of its own, with other ids, and finds the passage that the demo names.
    outputs = [
        {
            "question": row["question"],
            "answer": row["reference"],
            "context_ids": row["relevant_ids"],
        }
        | {"contexts": [texts[key] for key in row["relevant_ids"]]}
        for row in answerable[1:]
    ]
    admin.goto(links["admin"])
    admin.wait_for_function("document.cookie.includes('ragjury_invitation')")
    admin.goto(f"{server.url}/datasets?view=versions")
    admin.get_by_role("link", name="Import a run").click()
    expect(admin.get_by_role("combobox", name="Or a stored dataset")).to_have_value("gold")
    admin.locator("input[type=file]").first.set_input_files(write("system.jsonl", outputs))
    expect(main_of(admin)).to_contain_text("So retrieval is scored by the passages' texts.")
    click(admin, "Import and score")
    expect(main_of(admin)).to_contain_text("✓ Done")
    run = ragjury.load_run("system")
    assert "overlap_mrr" in run.primary
    assert run.metrics["overlap_recall"].value > 0.8


def test_a_case_outlives_a_reload_a_second_tab_a_refusal_and_a_restart(serve, new_page, write):
    draft, server = start_from_notes(write), serve()
    page = open_writer(new_page(), server.url)
    page.keyboard.type("How much leave?")
    # Reading: the list of documents, the first of them, and its first passage.
    page.keyboard.press("Escape")
    page.keyboard.press("d")
    expect(page.get_by_role("button", name="leave.md")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator(".found input").first).to_be_focused()
    page.keyboard.press("Space")
    page.reload()
    expect(field(page, "Question")).to_have_value("How much leave?")
    expect(page.locator(".ticked")).to_contain_text("25 days")

    second = open_writer(page.context.new_page(), server.url)
    second.keyboard.type(" In all?")
    field(page, "Reference").fill("25 days")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".desk")).to_contain_text("1 case in the draft")
    expect(page.locator(".desk [role=alert]")).to_contain_text("In all?")
    second.on("dialog", lambda dialog: dialog.accept())
    second.get_by_role("button", name="Clear the form").click()
    expect_status(page, "✓ All saved")
    second.close()

    page.keyboard.type("how much  leave?\nDays")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".desk [role=alert]")).to_contain_text("asks this question already")
    expect(field(page, "Reference")).to_have_value("Days")

    field(page, "Question").fill(HOSTILE)
    field(page, "Reference").fill("")
    server.kill()
    page.keyboard.press("Control+Enter")
    expect(page.locator(".desk [role=alert]")).to_contain_text("Write the reference")
    page.keyboard.type("and then ")
    page.wait_for_selector(
        "[data-test-connection-state]:not([data-test-connection-state=CONNECTED])"
    )
    page.keyboard.type("quite a run")
    page.keyboard.press("Control+Enter")
    expect_status(page, "1 not saved yet")
    server.start()
    expect(page.locator(".desk")).to_contain_text("2 cases in the draft", timeout=30_000)
    first, last = draft.page(0, 9)
    assert first["reference_contexts"] == ["Leave\nStaff get 25 days of leave."]
    assert (last["question"], last["reference"]) == (HOSTILE.strip(), ["and then quite a run"])

    page.get_by_role("link", name="How much leave?").click()
    expect(page.locator(".desk h1")).to_contain_text(first["id"])
    page.get_by_role("button", name="Untick").click()
    page.keyboard.press("Control+Enter")
    expect_status(page, "✓ All saved")
    assert "relevant_ids" not in draft.case(first["id"])


def test_publishing_says_what_is_new_keeps_its_note_and_any_version_downloads(
    serve, new_page, write
):
    draft, page = start_from_notes(write), new_page()
    draft.add({"id": "a", "question": "First?"})
    url = serve().url
    page.context.add_cookies([{"name": "ragjury_reviewer", "value": "One", "url": url}])
    page.goto(f"{url}/datasets?view=changes")
    note = page.get_by_role("textbox", name="What changed")
    note.fill("Our first set")
    settle(page)
    draft.add({"id": "b", "question": "Unseen?"})
    click(page, "Publish version 1")
    expect(page.get_by_role("alert")).to_contain_text(
        "1 case changed after the page was drawn: 'b'"
    )
    expect(note).to_have_value("Our first set")
    click(page, "Publish version 1")
    expect(main_of(page).locator("table").first).to_contain_text("Our first set")

    page.goto(f"{url}/datasets?case=a")
    click(page, "Remove")
    expect(main_of(page)).not_to_contain_text("First?")
    click(page, "Undo")
    expect(main_of(page)).to_contain_text("First?")

    draft.remove("b")
    draft.publish()
    page.goto(f"{url}/datasets?view=versions&version=1")
    with page.expect_download() as download:
        click(page, "As CSV")
    assert download.value.suggested_filename == "gold-1.csv"
    assert "Unseen?" in download.value.path().read_text()


def test_a_checker_neither_reverts_an_edit_nor_decides_by_typing(serve, new_page, write):
    draft, page, url = start_from_notes(write), new_page(), serve().url
    draft.add({"id": "a", "question": "Leave?", "reference": "20 days"})
    draft.add({"id": "b", "question": "Pay?", "reference": "Monthly"})
    ragjury.datasets.check("gold", queue="q")
    page.context.add_cookies([{"name": "ragjury_reviewer", "value": "Two", "url": url}])
    page.goto(f"{url}/review?queue=q")
    expect(field(page, "Reference")).to_have_value("20 days")
    draft.edit(draft.case("a"), {"reference": "25 days"})
    field(page, "Question").fill("")
    page.keyboard.type("How much leave?\nalso, say so")
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Open it again").click()
    expect(page.locator(".desk [role=alert]")).to_contain_text("now has their changes too")
    expect(field(page, "Reference")).to_have_value("25 days")
    page.keyboard.press("a")
    expect(field(page, "Question")).to_have_value("Pay?")
    page.keyboard.press("s")
    page.get_by_role("button", name="Look at the skipped cases again").click()
    expect(field(page, "Question")).to_be_visible()
    page.keyboard.press("a")
    expect(page.locator(".desk")).to_contain_text("Every case is checked")
    case = draft.case("a")
    assert (case["question"], case["reference"]) == ("How much leave?\nalso, say so", ["25 days"])
