"""The browser steps of docs/walkthroughs.md, for its tests and for scripts/screenshots.

A journey stops at each screen on its way, and yields its name.
"""

from playwright.sync_api import expect

RUN_MILLISECONDS = 180_000
SEGMENTS = ["Premium", "Deal-seeking families", "Young starters", "Thrifty parents"]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()


def field(page, label):
    return page.get_by_label(label, exact=True)


def upload(page, files):
    page.goto("/datasets/new/")
    yield "add-data"
    page.set_input_files("input[type=file]", files)
    expect(page.get_by_role("link", name="Cluster", exact=True)).to_be_visible(timeout=RUN_MILLISECONDS)
    yield "dataset"
    follow(page, "Cluster")


def cluster_only_on(page, columns):
    for column in columns:
        field(page, f"Select {column}").check()
    press(page, "Cluster on these only")


def wait_for_preview(page):
    expect(page.locator("#preview")).to_have_attribute("aria-busy", "false")


def run(page, ks, last_words="The answer"):
    field(page, "Numbers of clusters (k)").fill(ks)
    press(page, "Run")
    expect(page.get_by_text(last_words)).to_be_visible(timeout=RUN_MILLISECONDS)
    # The page is loaded once more when its progress bar learns of the end.
    expect(page.locator(".job")).to_have_count(0)
    page.wait_for_load_state()


def give_names(page, names):
    for number, name in enumerate(names, 1):
        field(page, f"Cluster {number}").fill(name)
    yield "names"
    with page.expect_navigation():
        press(page, "Save the names")


def segments(page, data):
    yield from upload(page, data / "tables/marketing_campaign.csv")
    wait_for_preview(page)
    yield "rules"
    run(page, "2-10")
    page.locator("#select-k-4").click()
    expect(page.get_by_role("link", name="Explore k = 4")).to_be_visible()
    yield "compare"
    follow(page, "Explore k = 4")
    press(page, "Name the clusters")
    yield from give_names(page, SEGMENTS)
    press(page, "Choose k = 4")
    field(page, "Why this k?").fill("Four segments, one for each campaign.")
    yield "choice"
    with page.expect_navigation():
        press(page, "Save the choice")
    yield "solution"
    follow(page, f"2 · {SEGMENTS[1]}")
    yield "cluster"
    press(page, "Share")
    yield "share"
    page.get_by_role("link", name="Rows and more").click()
    yield "exports"


def household(page, data):
    yield from upload(page, data / "household_power_consumption.txt.gz")
    cluster_only_on(page, ["Weekday of Date", "Hour of Time", "Sub_metering_1", "Sub_metering_2", "Sub_metering_3"])
    press(page, "Reset rules")
    press(page, "Change rules")
    field(page.get_by_role("dialog"), "If missing").select_option(label="Fill with")
    yield "column-rules"
    press(page, "Done")
    field(page, "Scaling of all features").select_option(label="None (own units)")
    wait_for_preview(page)
    yield "rules"
    run(page, "3-7")
    yield "compare"
    follow(page, "Explore k = 5")
    yield "solution"


def weather(page, data):
    yield from upload(page, sorted((data / "noaa").glob("010010-*")))
    cluster_only_on(page, ["wind_speed", "temperature", "dew_point", "pressure"])
    press(page, "Reset rules")
    press(page, "More rules for pressure")
    field(page, "Divide by").fill("100")
    yield "column-rules"
    press(page, "Done")
    field(page, "Scaling of all features").select_option(label="None (own units)")
    follow(page, "Periods")
    field(page, "Column to split by").select_option("time")
    field(page, "Parts").select_option(label="into my own periods")
    starts, ends = field(page, "Start of the period"), field(page, "End of the period")
    starts.fill("1986")
    ends.fill("1990")
    press(page, "Period")
    press(page, "Period")
    starts.last.fill("2016")
    ends.last.fill("2020")
    expect(page.locator("#parts")).to_contain_text("2016-2020")
    wait_for_preview(page)
    yield "rules"
    run(page, "3", last_words="For all parts, k = 3 is recommended")
    press(page, "Name the clusters")
    yield from give_names(page, ["Near freezing", "Mild", "Cold"])
    yield "periods"
