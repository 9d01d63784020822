"""Adding runs from the dashboard."""

from playwright.sync_api import expect

import ragjury
from tests.support.dashboard import choose, main_of, settle
from tests.support.samples import HOSTILE


def test_upload_map_import_and_then_ask_a_live_system(serve, new_page, write):
    write("ragjury.toml", '[targets.echo]\nfunction = "textwrap:dedent"')
    answers = write("answers.jsonl", [{"query": q, "Antwort": HOSTILE} for q in ("One?", "Stray?")])
    golden = write("gold.csv", "query,ground_truth_answer\nOne?,One\nTwo?,Two")
    page = new_page()
    page.goto(f"{serve().url}/import")
    settle(page)
    page.locator("input[type=file]").first.set_input_files(answers)
    expect(page.get_by_role("alert")).to_contain_text("answers.jsonl needs something to evaluate")
    choose(page, "Column 2 of the outputs", "answer")
    expect(main_of(page)).to_contain_text("2 cases are ready")
    page.locator("input[type=file]").last.set_input_files(golden)
    expect(main_of(page)).to_contain_text(
        "1 answer with no golden case; 1 golden case with no answer"
    )
    expect(main_of(page)).to_contain_text(HOSTILE)
    settle(page)
    page.get_by_role("button", name="Import and score").click()
    expect(main_of(page)).to_contain_text("✓ Done")
    assert ragjury.load_run("answers").metrics["error_rate"].value == 0.5

    page.get_by_test_id("stSidebar").get_by_text("Import").click()
    page.get_by_role("link", name="From a live system").click()
    page.get_by_text("Also test its robustness").click()
    settle(page)
    page.get_by_role("button", name="Put the questions").click()
    page.get_by_role("link", name="echo").click()
    expect(main_of(page)).to_contain_text("Letter case changed")
    assert ragjury.load_run("echo").metrics["exact_match"].value == 1


def test_an_upload_outlasts_another_tab_and_says_what_it_does_to_a_dataset(
    serve, new_page, cli, write
):
    cli("dataset", "import", write("gold.csv", "id,question\n1,Where?\n2,When?"))
    page = new_page()
    url = serve().url
    page.context.add_cookies([{"name": "ragjury_reviewer", "value": "One", "url": url}])
    page.goto(f"{url}/import")
    settle(page)
    page.locator("input[type=file]").last.set_input_files(write("may.csv", "id,Zeile\n1,Who?"))
    choose(page, "Column 2 of the golden set", "question")
    expect(main_of(page)).to_contain_text("This becomes may@1, with 1 case.")
    page.get_by_text("Mask personal data").click()
    settle(page)

    page.get_by_role("link", name="People's ratings").click()
    expect(main_of(page)).to_contain_text("The queue to put them in")
    settle(page)
    page.get_by_role("link", name="From files").click()
    expect(main_of(page)).to_contain_text("may.csv: uploaded earlier")
    expect(page.get_by_role("checkbox", name="Mask personal data")).to_be_checked()
    settle(page)
    page.get_by_role("textbox", name="The dataset's name").fill("gold")
    expect(main_of(page)).to_contain_text(
        "This becomes gold@2: 0 added, 1 changed, 1 removed. These ids now ask other questions"
    )
    settle(page)
    page.get_by_role("button", name="Import as a dataset").click()
    expect(main_of(page)).to_contain_text("gold@2 has 1 case.")

    page.get_by_test_id("stSidebar").get_by_text("Import").click()
    expect(main_of(page)).to_contain_text("Download a sample to try")
    expect(page.get_by_role("checkbox", name="Mask personal data")).not_to_be_checked()
