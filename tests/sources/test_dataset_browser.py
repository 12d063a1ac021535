from playwright.sync_api import expect

DROP = """text => {
    const dataTransfer = new DataTransfer();
    for (const name of ["day-1.csv", "day-2.csv"]) dataTransfer.items.add(new File([text], name));
    document.querySelector(".dropzone").dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def stat(page, label):
    return page.locator(".stat", has=page.get_by_text(label, exact=True)).locator(".stat-value")


def test_dropped_files_ask_their_question_and_a_guess_can_be_changed(page):
    page.goto("/datasets/")
    page.evaluate(DROP, "day,zip\n01/02/2024,1200\n03/04/2024,4500\n")
    page.get_by_role("button", name="Month first").click()
    expect(stat(page, "Rows")).to_have_text("4")
    expect(page.get_by_text("2024-01-02 to 2024-03-04")).to_be_visible()

    page.get_by_role("link", name="Import settings").click()
    page.get_by_label("Type of zip").select_option("text")
    page.get_by_label("Date order").select_option("dmy")
    page.get_by_role("button", name="Apply").click()
    expect(page.get_by_role("cell", name="2024-02-01").first).to_be_visible()
    page.get_by_role("link", name="Back to the dataset").click()
    expect(page.locator(".columns tr", has_text="zip")).to_contain_text("Text")


def test_a_wide_file_is_picked_and_its_columns_are_searched(page, server):
    (server.root / "wide").mkdir()
    rows = [[f"pixel {n}" for n in range(784)], *([str(n * row % 7) for n in range(784)] for row in range(5))]
    (server.root / "wide/pixels.csv").write_text("\n".join(map(",".join, rows)))
    page.goto("/datasets/new/")
    page.get_by_role("button", name="Browse").click()
    for name in (str(server.root), "wide", "pixels.csv"):
        page.locator(".entries").get_by_text(name, exact=True).click()
    expect(stat(page, "Columns")).to_have_text("784")
    page.get_by_label("Find a column").fill("pixel 783")
    expect(page.locator(".columns tbody th")).to_have_text(["pixel 783"])
    expect(page.locator("#first-rows th")).to_have_text(["pixel 783"])


def test_an_oversized_file_is_refused_before_it_is_sent(page):
    page.goto("/datasets/new/")
    page.locator("#upload").evaluate("form => form.dataset.mostBytes = 3")
    page.get_by_label("Files to upload").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": b"n\n1\n"})
    expect(page.get_by_role("alert")).to_contain_text("larger than the limit")
