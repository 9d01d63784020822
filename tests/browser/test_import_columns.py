"""Taking spreadsheets with their own headers through the Import page."""

import openpyxl
from playwright.sync_api import expect

import ragjury
from tests.support.dashboard import choose, main_of, settle

HEADER = ["Ticket", "Bot said", "Docs found", "Time (ms)", "Notes"]


def rows(count):
    return [[f"{n:03}", f"It is in town {n}.", f"d{n}, dz", 100 * n, "error"] for n in range(count)]


def workbook(name, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, grid in sheets.items():
        sheet = book.create_sheet(title)
        for row in grid:
            sheet.append(row)
    book.save(name)
    return name


def upload(page, url, file, *, is_golden=False):
    page.goto(f"{url}/import")
    settle(page)
    page.locator("input[type=file]").nth(int(is_golden)).set_input_files(file)


def click(page, name):
    settle(page)
    page.get_by_role("button", name=name).first.click()


def test_from_a_refused_workbook_to_a_mapping_that_reads_the_next(serve, new_page, write):
    url, page = serve().url, new_page()
    titled = [["Bot evaluation, March"], [], HEADER, *rows(6)]
    upload(page, url, workbook("march.xlsx", About=[["Read me"]], v1=[HEADER, *rows(2)], v2=titled))
    expect(page.get_by_role("alert")).to_contain_text("needs an id or a question")
    expect(main_of(page)).not_to_contain_text("--map")
    click(page, "Apply")
    expect(main_of(page)).to_contain_text("2 cases are ready")
    choose(page, "Sheet of the outputs", "v2")
    expect(main_of(page)).to_contain_text("6 cases are ready")

    header_row = page.get_by_role("spinbutton", name="Header row of the outputs")
    expect(header_row).to_have_value("3")
    for number, outcome in (("2", "it is empty, so it cannot be the header"), ("3", "6 cases")):
        settle(page)
        header_row.fill(number)
        header_row.press("Enter")
        expect(main_of(page)).to_contain_text(outcome)

    page.get_by_role("textbox", name="Save this mapping").fill("desk")
    click(page, "Save the mapping")
    expect(main_of(page)).to_contain_text("Saved the mapping desk.")
    click(page, "Import and score")
    expect(main_of(page)).to_contain_text("✓ Done")
    assert list(ragjury.load_run("march v2").cases()["context_ids"])[5] == ["d5", "dz"]

    upload(page, url, workbook("april.xlsx", Results=[HEADER, *rows(4)]))
    click(page, "Use this mapping")
    expect(main_of(page)).to_contain_text("4 cases are ready")

    upload(page, url, write("both.csv", "Question,Answer,Bot answer\nWhen?,Six,Ten\n"))
    choose(page, "Column 3 of the outputs", "answer")
    expect(main_of(page)).to_contain_text("A tag, since 'Bot answer' is the answer.")
    click(page, "Undo my changes")
    expect(main_of(page)).to_contain_text("A tag, since 'Answer' is the answer.")

    upload(page, url, write("gold.jsonl", [{"id": 1, "log": {"asked": "When?"}}]), is_golden=True)
    choose(page, "Add a value from inside a column", "log.asked")
    choose(page, "Column 2 of the golden set", "question")
    main_of(page).get_by_role("textbox", name="Your name").fill("One")
    main_of(page).get_by_role("textbox", name="Your name").press("Enter")
    click(page, "Import as a dataset")
    expect(main_of(page)).to_contain_text("gold@1 has 1 case.")
    expect(main_of(page)).to_contain_text("When?")
