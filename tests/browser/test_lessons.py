"""Whole lessons in the data browser: clean, compare, and keep the story."""

import re
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from pages import (
    add_filter,
    assert_fits_and_is_labelled,
    chart,
    choose,
    column,
    confirm,
    edit,
    numbers,
    press,
    publish,
    saved,
    svg_of,
    undo,
    upload,
)
from playwright.sync_api import expect

from support import samples

MASS, FLIPPER = "Body Mass (g)", "Flipper Length (mm)"


def penguins(project, visit):
    project.import_csv("penguins", (samples() / "penguins-raw.csv").read_text())
    page = visit(project.link())
    add_filter(page, "Sex", "is", "male")
    expect(page.get_by_text("168 of 344 rows")).to_be_visible()
    return page


def downloaded(page, scope, button):
    with page.expect_download() as download:
        press(scope, button)
    return Path(download.value.path())


def circles(picture):
    found = ElementTree.fromstring(svg_of(picture)).findall(".//{*}circle")
    return [{name: float(it.get(name)) for name in ("cx", "cy", "r")} for it in found]


def test_a_science_lesson_on_penguins(project, visit):
    page = visit(project.link())
    upload(page, "Import a file", "penguins.csv", (samples() / "penguins-raw.csv").read_bytes())
    confirm(page, "Import 344 rows")

    add_filter(page, MASS, "is blank")
    choose(page, "Clean", "Delete the filtered rows")
    confirm(page, "Delete 2 rows")
    press(page, f"Remove the filter {MASS} is blank")
    choose(page, "Column Species", "Merge spellings")
    for name in "Adelie", "Chinstrap", "Gentoo":
        page.get_by_label(re.compile(f"^{name} .* becomes")).fill(name)
    expect(page.get_by_role("dialog")).to_contain_text("342 cells in 342 rows would change")
    confirm(page, "Change 342 cells")
    choose(page, "Clean", "Calculate a column")
    page.get_by_label("Column name").last.fill("kg")
    press(page, f"Insert {MASS}")
    page.keyboard.type(" / 1000")
    expect(page.get_by_role("dialog").get_by_role("cell", name="3.75")).to_be_visible()
    confirm(page, "Fill 342 cells")

    choose(page, f"Column {MASS}", "Summary")
    figures = ["342", "0", "94", "4,202", "4,050", "2,700 to 6,300"]
    expect(page.get_by_role("definition")).to_have_text(figures)
    expect(page.get_by_role("img", name="Distribution")).to_be_visible()
    confirm(page, "Close")

    press(page, "Chart")
    page.get_by_label("Bar height").select_option("Mean")
    bars = chart(page, "Bar chart", For_each="Species", Values=MASS)
    expect(numbers(page)).to_have_text(["Adelie", "3,701", "Chinstrap", "3,733", "Gentoo", "5,076"])
    assert "5,076" in svg_of(bars)

    chart(page, "Scatter plot", X_values=FLIPPER, Y_values=MASS)
    page.get_by_label("Colour by").select_option("Species")
    page.get_by_label("Trend line").check()
    add_filter(page, "Island", "is one of", ["Biscoe", "Dream"])
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.get_by_label("Title").press_sequentially("Long flippers, heavy birds")
    scatter = page.get_by_role("img", name="Scatter plot: Long flippers, heavy birds")
    expect(scatter).to_be_visible()
    before = svg_of(scatter)

    page.reload()
    expect(page.get_by_text("Trend for Gentoo: y = 54.6x − 6,787 (r² = 0.49).")).to_be_visible()
    expect(page.get_by_text("291 of 342 rows")).to_be_visible()
    assert svg_of(scatter) == before and len(set(re.findall('<circle.*? fill="(.*?)"', before))) == 3
    picture = downloaded(page, page, "Save as PNG").read_bytes()
    width, height = struct.unpack(">II", picture[16:24])
    assert picture.startswith(b"\x89PNG") and width == 2 * scatter.evaluate("it => it.naturalWidth")
    assert height > 2 * scatter.evaluate("it => it.naturalHeight")

    link = page.url
    assert "token" not in link and project.token() not in link
    page.go_back()
    expect(page.get_by_text("342 rows charted.")).to_be_visible()

    # A teacher who is not signed in yet comes to the same view once they are.
    teacher = visit(link)
    expect(teacher.get_by_text("This link needs you to sign in")).to_be_visible()
    teacher.goto(project.link("viewer"))
    expect(teacher.get_by_role("img", name="Long flippers, heavy birds")).to_be_visible()
    expect(teacher.get_by_text("291 rows charted.")).to_be_visible()


def test_a_survey_from_thirty_visitors_is_cleaned(project, visit):
    project.call("create_table", table_name="survey")
    page = visit(project.link())
    expect(page.get_by_text("Start with a column")).to_be_visible()
    pets = (
        ["dog"] * 9
        + ["Dog", "dog ", " DOG", "puppy"] * 2
        + ["cat"] * 8
        + ["Cat", "cät"] * 2
        + ["fish"]
    )
    days = ["Friday", "monday", "Wednesday"]

    def answer(visitor):
        record = f'{{\\"pet\\": \\"{pets[visitor]}\\", \\"day\\": \\"{days[visitor % 3]}\\"}}'
        body = f'{{"table_name": "survey", "record_json": "{record}"}}'.encode()
        return project.server.send(
            "POST", f"/datablock_storage/{project.channel}/create_record", body
        )[0]

    with ThreadPoolExecutor(30) as visitors:
        assert list(visitors.map(answer, range(30))) == [200] * 30
    expect(page.get_by_text("1–30 of 30")).to_be_visible()

    choose(page, "Clean", "Merge spellings")
    expect(page.get_by_role("button", name="Change 10 cells")).to_be_enabled()
    page.get_by_label("puppy becomes").fill("dog")
    confirm(page, "Change 12 cells")
    choose(page, "Clean", "Change case")
    page.get_by_label("Change to").select_option("Title Case")
    confirm(page, "Change 40 cells")
    chart(page, "Bar chart", Values="pet")
    expect(numbers(page)).to_have_text(["Cat", "12", "Dog", "17", "Fish", "1"])
    chart(page, "Cross tab", X_values="day", Y_values="pet")
    expect(page.locator("details th")).to_have_text(
        ["pet", "Monday", "Wednesday", "Friday", "Total"]
    )

    press(page, "Rows")
    choose(page, "Clean", "Remove duplicate rows")
    confirm(page, "Delete 23 rows")
    for _ in range(3):
        press(page, "Undo the last change")
    expect(column(page, 0).filter(has_text="puppy")).to_have_count(2)
    assert sorted(record["pet"] for record in project.records("survey")) == sorted(pets)


def test_under_a_filter_each_action_gives_both_counts_and_the_filter_follows_a_rename(
    project, visit
):
    page = penguins(project, visit)
    dialog = page.get_by_role("dialog")
    for choice, rows in ("The 168 rows that the filter shows", 168), ("All 344 rows", 344):
        press(page, "Export")
        page.get_by_label(choice).check()
        assert len(downloaded(page, dialog, "Export").read_text().splitlines()) == 1 + rows

    choose(page, "Column Sex", "Delete column")
    expect(dialog).to_contain_text("all 344 rows, not only the 168")
    confirm(page, "Cancel")
    choose(page, "Column Sex", "Rename")
    page.keyboard.type("Gender\n")
    expect(page.locator(".chip")).to_have_text("Gender is male")
    expect(page.get_by_text("1–50 of 168")).to_be_visible()
    undo(page)
    expect(page.locator(".chip")).to_have_text("Sex is male")

    choose(page, "Table actions", "Clear table")
    expect(page.get_by_label("All 344 rows")).not_to_be_checked()
    confirm(page, "Delete 168 rows")
    expect(page.get_by_text("0 of 176 rows")).to_be_visible()


def test_filters_fit_their_columns(project, visit):
    project.import_csv(
        "t", "grade,score,day\nK,1,2024-01-05\n10,20,2024-02-05\nPre-K,30,2024-03-05\n10,4,\nK,5,\n"
    )
    page = visit(project.link())
    for name, test, value, scores in [
        ("grade", "is", "10", ["20", "4"]),
        ("grade", "is one of", ["Pre-K"], ["30"]),
        ("score", "is between", ("4", "20"), ["20", "4", "5"]),
        ("day", "is between", ("2024-02-01", ""), ["20", "30"]),
    ]:
        add_filter(page, name, test, value)
        expect(column(page, 1)).to_have_text(scores)
        page.go_back()
        expect(column(page, 1)).to_have_count(5)


def test_two_countries_are_offered_a_line_each(project, visit):
    project.import_csv(
        "gdp", "country,year,gdp\nBig,2000,100\nBig,2001,110\nSmall,2001,1\nSmall,2002,2\n"
    )
    page = visit(project.link())
    chart(page, "Line chart", X_values="year", Y_values="gdp")
    expect(page.get_by_text("Rows with the same year are averaged.")).to_be_visible()
    press(page, "A line for each country")
    lines = "Big 2000 100 Big 2001 110 Small 2001 1 Small 2002 2"
    expect(numbers(page)).to_have_text(lines.split())
    expect(page.get_by_text("averaged")).to_have_count(0)


def test_a_crowded_scatter_has_its_dots_where_the_data_is(project, visit):
    project.import_csv("heroes", (samples() / "marvel-characters.csv").read_text())
    page = visit(project.link())
    picture = chart(page, "Scatter plot", X_values="Year", Y_values="APPEARANCES")
    expect(page.get_by_text("14,665 rows charted.")).to_be_visible()
    expect(page.get_by_text("share a larger dot")).to_be_visible()
    expect(numbers(page)).to_have_text(["Year", "1939", "2013", "APPEARANCES", "1", "4043"])
    dots = circles(picture)
    heaviest = max(dots, key=lambda dot: dot["r"])
    assert len(dots) > 1500 and heaviest["r"] > 3 * min(dot["r"] for dot in dots)
    assert heaviest["cy"] == max(dot["cy"] for dot in dots)


def test_a_scatter_of_text_has_a_strip_for_each_category(project, visit):
    page = penguins(project, visit)
    picture = chart(page, "Scatter plot", X_values="Island", Y_values=MASS)
    across = sorted(dot["cx"] for dot in circles(picture))
    assert len(across) == 168 and sum(b - a > 60 for a, b in zip(across, across[1:])) == 2
    assert all(island in svg_of(picture) for island in ("Biscoe", "Dream", "Torgersen"))


def test_an_edited_library_table_says_so_and_follows_again(project, visit):
    publish(project.server, "Tarns", "depth\n5\n")
    project.call("add_shared_table", table_name="Tarns")
    page = visit(project.link())
    expect(page.get_by_text("Follows the library")).to_be_visible()
    edit(page, column(page, 0).first, "6")
    saved(page)
    press(page, "Undo the last change")
    expect(page.get_by_text("the library no longer updates it")).to_be_visible()
    publish(project.server, "Tarns", "depth\n7\n")
    press(page, "Follow again")
    confirm(page, "Follow again")
    expect(column(page, 0)).to_have_text(["7"])
    expect(page.get_by_text("Follows the library", exact=True)).to_be_visible()


def test_a_visitors_999_columns_are_dropped_in_one_action(project, visit):
    project.import_csv("t", "name\nRex\n")
    for record in range(3):
        junk = {f"{record}.{n}": 1 for n in range(333)}
        project.call("create_record", table_name="t", record_json=junk)
    page = visit(project.link())
    column(page, 0).nth(1).click()
    column(page, 0).nth(3).click(modifiers=["Shift"])
    press(page, "Delete 3 selected rows")
    expect(column(page, 0)).to_have_count(1)
    choose(page, "Clean", "Remove empty columns")
    confirm(page, "Remove 999 columns")
    project.call("create_record", table_name="t", record_json={"age": 3})
    expect(page.get_by_text("2 rows · 3 columns")).to_be_visible()


def test_find_and_replace_and_the_chart_fit_a_phone(project, visit):
    project.import_csv("t", "pet,mass\ncat,4 kg\ndog,9 KG\n")
    page = visit(project.link(), viewport={"width": 360, "height": 740}, has_touch=True)
    choose(page, "Clean", "Find and replace")
    page.get_by_label("Find", exact=True).fill(" kg")
    confirm(page, "Change 2 cells")
    assert project.call("get_column", table_name="t", column_name="mass") == [4, 9]
    chart(page, "Box plot", For_each="pet", Values="mass")
    assert_fits_and_is_labelled(page)
