"""How the data browser shows, filters and converts what a column means."""

from pages import add_filter, chart, choose, column, confirm, edit, press, saved, undo
from playwright.sync_api import expect

BIRDS = """name,mass,seen
Zane,"5,200",1/2/2024
Émile,NA,2/1/2024
Ada,3750,3/1/2024
Bo,heavy,NA
Cy,6300,1/4/2024
"""


def test_the_header_says_how_a_column_is_read_and_filters_go_by_it(project, visit):
    project.import_csv("birds", BIRDS)
    page = visit(project.link())
    mass = page.get_by_role("columnheader", name="mass")
    expect(mass).to_contain_text("numbers · 1 blank · 1 left out")

    press(page, "seen")
    expect(column(page, 0)).to_have_text(["Zane", "Cy", "Émile", "Ada", "Bo"])
    press(page, "dates · month first? · 1 blank")
    expect(column(page, 0)).to_have_text(["Émile", "Ada", "Zane", "Cy", "Bo"])

    add_filter(page, "mass", "is more than", "huge")
    expect(page.get_by_role("dialog")).to_contain_text('"huge": it holds numbers')
    page.get_by_label("Value").fill("5,000")
    confirm(page, "Apply")
    expect(column(page, 0)).to_have_text(["Zane", "Cy"])
    press(page, "Remove the filter mass is more than 5,000")
    add_filter(page, "name", "is one of", ["Bo", "Émile"])
    expect(column(page, 0)).to_have_text(["Émile", "Bo"])
    add_filter(page, "seen", "is not blank")
    expect(column(page, 0)).to_have_text(["Émile"])

    # The sort and the filter on a column go with it.
    project.call("delete_column", table_name="birds", column_name="seen")
    expect(column(page, 0)).to_have_text(["Émile", "Bo"])
    expect(page.locator(".chip")).to_have_count(1)


def test_a_chart_reads_dates_as_the_header_does(project, visit):
    project.import_csv("birds", BIRDS)
    page = visit(project.link())
    press(page, "dates · month first? · 1 blank")
    expect(page.get_by_role("columnheader", name="seen")).to_contain_text("day first")
    chart(page, "Line chart", X_values="seen", Y_values="mass")
    page.get_by_text("Show the numbers").click()
    heights = page.get_by_role("region", name="The chart’s numbers").locator("td:last-child")
    expect(heights).to_have_text(["3750", "5200", "6300"])


def test_a_refused_conversion_shows_the_cells_and_offers_to_blank_them(project, visit):
    project.import_csv("birds", BIRDS)
    page = visit(project.link())
    choose(page, "Column mass", "Convert to numbers")
    expect(page.get_by_role("dialog").get_by_role("cell")).to_have_text(["4", "heavy"])
    confirm(page, "Blank 1 cell and convert")
    expect(column(page, 1)).to_have_text(["5200", "null", "3750", "null", "6300"])
    undo(page)
    expect(column(page, 1)).to_have_text(["5,200", "NA", "3750", "heavy", "6300"])


def test_a_long_whole_number_is_shown_and_kept_whole(project, visit):
    long = 9007199254740993
    project.call("create_record", table_name="t", record_json={"code": long, "n": 1})
    page = visit(project.link())
    expect(column(page, 0)).to_have_text([str(long)])
    edit(page, column(page, 1).first, "2")
    edit(page, column(page, 0).first, "0")
    press(page, "Undo the last change")
    expect(column(page, 0)).to_have_text([str(long)])
    saved(page)
    assert project.records("t") == [{"id": 1, "code": long, "n": 2}]
