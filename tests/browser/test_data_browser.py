from pathlib import Path

from pages import (
    MARKUP,
    add_filter,
    assert_fits_and_is_labelled,
    chart,
    choose,
    column,
    confirm,
    drop,
    edit,
    go,
    press,
    publish,
    saved,
    undo,
    upload,
)
from playwright.sync_api import expect

from support import samples

PETS = "name,kind,age\nRex,dog,3\nTom,cat,5\nBo,dog,\nAda,fish,1\n"
NAMES = ["Rex", "Tom", "Bo", "Ada"]


def shelve(project, name, csv, description="Animals at home", **entry):
    publish(project.server, name, csv)
    tables = [
        {"name": name, "published": True, "description": description, **entry},
        {"name": "Hidden"},
    ]
    categories = [{"name": "Animals", "published": True, "datasets": [name, "Hidden"]}]
    manifest = {"categories": categories, "tables": tables}
    project.call("set_library_manifest", role="librarian", library_manifest=manifest)


def test_a_students_lesson(project, visit):
    shelve(project, "Pets (2024)", PETS)
    page = visit(project.link())
    expect(page.get_by_text("No tables yet")).to_be_visible()
    assert "token" not in page.url

    press(page, "Browse the library")
    page.get_by_role("searchbox").fill("zebra")
    expect(page.get_by_text("No datasets match")).to_be_visible()
    page.get_by_role("searchbox").fill("(anim")
    expect(page.get_by_role("article")).to_have_count(1)
    expect(page.get_by_role("article")).to_contain_text("Updated just now")
    press(page, "Preview")
    expect(column(page, 0)).to_have_text(NAMES)
    confirm(page, "Add to project")
    expect(page.get_by_role("heading", level=1)).to_have_text("Pets (2024)")

    chart(page, "Bar chart", Values="kind")
    page.get_by_text("Show the numbers").click()
    expect(page.locator("details td")).to_have_text(["cat", "1", "dog", "2", "fish", "1"])
    chart(page, "Histogram", Values="age")
    expect(page.get_by_text("3 rows charted. Left out: 1 blank.")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Save as PNG")
    assert Path(download.value.path()).read_bytes().startswith(b"\x89PNG")

    press(page, "Rows")
    edit(page, column(page, 2).nth(2), "7")
    expect(column(page, 2)).to_have_text(["3", "5", "7", "1"])
    saved(page)
    edited = project.records("Pets (2024)")
    assert edited[2] == {"id": 3, "name": "Bo", "kind": "dog", "age": 7}

    upload(page, "Import", "bad.csv", 'name,age\nRex,3\n"Tom,5\n')
    expect(page.get_by_role("alert")).to_contain_text("Line 3")
    expect(page.get_by_role("dialog").get_by_role("button", name="Import")).to_be_disabled()
    confirm(page, "Cancel")
    assert project.records("Pets (2024)") == edited

    choose(page, "Table actions", "Clear table")
    confirm(page, "Clear table")
    expect(page.get_by_text("This table is empty")).to_be_visible()
    undo(page)
    expect(column(page, 0)).to_have_text(NAMES)
    assert project.records("Pets (2024)") == edited


def test_two_browsers_see_each_others_writes(project, visit):
    project.import_csv("pets", PETS)
    first, second = visit(project.link()), visit(project.link())
    edit(first, column(first, 0).first, "Max")
    expect(column(second, 0).first).to_have_text("Max")

    press(second, "Add column")
    confirm(second, "Add")
    expect(first.get_by_role("columnheader", name="column4")).to_be_visible()

    for page in first, second:
        go(page, "Key-value pairs")
    press(second, "Add pair")
    second.get_by_label("New key").fill("scores")
    second.get_by_label("New value").press_sequentially('{"top": [1, 2]}\n')
    expect(column(first, 0)).to_have_text(['{"top":[1,2]}'])


def test_an_edit_survives_the_apps_writes_and_keeps_them(project, visit):
    project.import_csv("pets", PETS)
    page = visit(project.link())
    column(page, 0).first.dblclick()
    page.keyboard.type("Max")
    record = {"name": "Rex", "kind": "wolf", "age": 3}
    project.call("update_record", table_name="pets", record_id=1, record_json=record)
    project.call("create_record", table_name="pets", record_json={})
    expect(page.get_by_text("1–5 of 5")).to_be_visible()
    page.keyboard.press("Enter")
    expect(column(page, 1).first).to_have_text("wolf")
    saved(page)
    assert project.records("pets")[0] == {**record, "id": 1, "name": "Max"}


def test_markup_stays_text(project, visit):
    shelve(
        project,
        MARKUP,
        f'"{MARKUP}"\n{MARKUP}\x01\n',
        description=MARKUP,
        docUrl="javascript:alert(1)",
    )
    project.call("add_shared_table", table_name=MARKUP)
    project.call("set_key_value", key=MARKUP, value=MARKUP)
    page = visit(project.link())
    injected = page.locator("b, img[src=x], a[href^=javascript]")

    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.get_by_role("columnheader").nth(1).locator(".sort")).to_have_text(MARKUP)
    expect(column(page, 0)).to_contain_text([MARKUP])
    expect(injected).to_have_count(0)

    picture = chart(page, "Cross tab", X_values=MARKUP, Y_values=MARKUP)
    svg = picture.evaluate("image => decodeURIComponent(image.src)")
    assert "&lt;img src=x" in svg and "<img" not in svg

    for link in "Key-value pairs", "Data library":
        go(page, link)
        expect(page.locator("main").get_by_text(MARKUP)).to_have_count(2)
        expect(injected).to_have_count(0)
    refusal = "() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } }"
    assert page.evaluate(refusal) == "TypeError"


def test_a_large_table_is_never_downloaded(project, visit):
    project.import_csv("large", (samples() / "marvel-characters.csv").read_text())
    page = visit("about:blank")
    sizes = []
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    network.on("Network.loadingFinished", lambda reply: sizes.append(reply["encodedDataLength"]))

    page.goto(project.link())
    expect(page.get_by_text("1–50 of 16,376")).to_be_visible()
    page.wait_for_load_state("networkidle")
    opened = sum(sizes)

    top = column(page, 1).first.text_content()
    press(page, "name")
    expect(column(page, 1).first).not_to_have_text(top)
    press(page, "Next page")
    expect(page.get_by_text("51–100 of 16,376")).to_be_visible()
    chart(page, "Bar chart", Values="name")
    chart(page, "Cross tab", X_values="name", Y_values="page_id")
    chart(page, "Scatter plot", X_values="id", Y_values="page_id")

    print(
        f"Opening: {opened:.0f} bytes. Sorting, paging and charting: {sum(sizes) - opened:.0f} more."
    )
    assert 20_000 < opened < 150_000
    # The polls count too, and a slow machine makes more of them.
    assert sum(sizes) - opened < 75_000


def test_a_table_is_built_by_keyboard(project, visit):
    page = visit(project.link())
    page.get_by_role("button", name="New table").first.press("Enter")
    page.keyboard.type("films\n")
    page.get_by_role("button", name="Add the first column").press("Enter")
    page.keyboard.type("constructor\n")
    expect(page.get_by_role("columnheader", name="constructor")).to_be_visible()

    page.get_by_role("button", name="Add row").press("Enter")
    for typed in "Up", '"300"', "300", "null":
        page.keyboard.type(f"{typed}\n")
        expect(page.get_by_label("New constructor")).to_have_value("")
    page.keyboard.press("Escape")
    expect(column(page, 0)).to_have_count(4)
    assert project.call("get_column", table_name="films", column_name="constructor") == [
        "Up",
        "300",
        300,
        None,
    ]

    for key in "ArrowDown", "ArrowRight", "Enter", "x", "Escape", "ArrowDown", "J", "o", "Enter":
        page.keyboard.press(key)
    expect(column(page, 0)).to_have_text(["Up", "Jo", "300", "null"])
    expect(column(page, 0).nth(2)).to_be_focused()
    page.keyboard.press("Control+z")
    expect(column(page, 0)).to_have_text(["Up", '"300"', "300", "null"])


def test_every_destructive_action_can_be_undone(project, visit):
    project.import_csv("pets", PETS)
    project.call("set_key_value", key="best", value="Rex")
    before = project.records("pets")
    page = visit(project.link())

    def undone(done):
        expect(page.locator(".toast")).to_contain_text(done)
        undo(page)
        expect(page.locator(".toast")).to_have_text("Undone")
        assert project.records("pets") == before

    choose(page, "Column age", "Convert to text")
    undone("Converted")
    choose(page, "Column age", "Delete column")
    confirm(page, "Delete column")
    undone("Deleted the column")
    upload(page, "Import", "other.csv", "a\n1\n")
    confirm(page, "Import 1 row")
    undone("Imported")
    choose(page, "Table actions", "Delete table")
    confirm(page, "Delete table")
    undone("Deleted “pets”")
    press(page, "Clear all data")
    confirm(page, "Clear all data")
    undone("Cleared all data")

    column(page, 0).first.hover()
    press(page, "Delete row 1")
    undone("Deleted row 1")
    expect(column(page, 0)).to_have_text(NAMES)

    go(page, "Key-value pairs")
    column(page, 0).filter(has_text="Rex").hover()
    press(page, "Delete row best")
    expect(page.get_by_text("No key-value pairs yet")).to_be_visible()
    undo(page)
    expect(column(page, 0)).to_have_text(["Rex"])


def test_refusals_are_explained_and_the_history_outlives_the_page(project, visit):
    project.import_csv("pets", PETS)
    page = visit(project.link())
    choose(page, "Column name", "Convert to numbers")
    expect(page.get_by_role("dialog")).to_contain_text("Rex")
    confirm(page, "Cancel")

    choose(page, "Column name", "Rename")
    page.keyboard.type("kind\n")
    expect(page.get_by_role("alert")).to_contain_text("already in use")
    page.get_by_label("Column name").last.fill("pet")
    confirm(page, "Rename")

    page.reload()
    press(page, "Undo history")
    press(page.get_by_role("row", name="Renamed a column"), "Undo")
    expect(page.get_by_role("columnheader", name="name")).to_be_visible()


def test_the_history_brings_back_what_a_visitor_destroyed(project, visit):
    project.import_csv("pets", PETS)
    before = project.records("pets")
    project.call("update_record", table_name="pets", record_id=1, record_json={"name": "?"})
    for record_id in [2, 3]:
        project.call("delete_record", table_name="pets", record_id=record_id)
    page = visit(project.link())
    press(page, "Undo history")
    press(page.get_by_role("row", name="1 row edit and 2 deleted rows"), "Undo")
    expect(page.locator(".toast")).to_have_text("Restored 3 rows")
    expect(column(page, 0)).to_have_text(NAMES)
    assert project.records("pets") == before


def test_search_filter_sort_and_export(project, visit):
    project.import_csv("pets", PETS)
    page = visit(project.link())
    press(page, "age")
    expect(column(page, 0)).to_have_text(["Ada", "Rex", "Tom", "Bo"])
    page.get_by_role("searchbox").fill("DOG")
    expect(column(page, 0)).to_have_text(["Rex", "Bo"])
    page.get_by_role("searchbox").fill("")

    add_filter(page, "age", "is at least", "3")
    expect(column(page, 0)).to_have_text(["Rex", "Tom"])
    chart(page, "Line chart", X_values="name", Y_values="age")
    expect(page.get_by_text("2 rows charted.")).to_be_visible()

    press(page, "Export")
    with page.expect_download() as download:
        confirm(page, "Export")
    lines = Path(download.value.path()).read_text("utf-8-sig").splitlines()
    assert lines == ["id,name,kind,age", "1,Rex,dog,3", "2,Tom,cat,5"]


def test_a_dropped_file_is_previewed_and_titles_stay_text(project, visit):
    page = visit(project.link())
    expect(page.get_by_text("No tables yet")).to_be_visible()
    drop(page, "films.csv", "My films\ntitle;score;code\nUp;8,3;1\n300;7,6;2\nJaws;8;3\n")
    expect(page.get_by_role("note")).to_contain_text("skipped as a title")
    expect(page.get_by_label("Type of title")).to_have_value("string")

    page.get_by_label("Type of code").select_option(label="True or false")
    expect(page.get_by_role("alert")).to_contain_text("Line 3")
    page.get_by_label("Type of code").select_option(label="Text")
    confirm(page, "Import 3 rows")
    assert project.records("films")[1] == {"id": 2, "title": "300", "score": 7.6, "code": "2"}

    upload(page, "Import", "latin.csv", "name\nZoë\n".encode("latin-1"))
    expect(page.get_by_role("alert")).to_contain_text("CSV UTF-8")


def test_only_an_owner_is_offered_edits(project, visit):
    project.import_csv("pets", PETS)
    bare = project.link().split("#")[0]

    def with_cookie(role):
        path = f"/datablock_storage/{project.channel}"
        cookie = {"name": "datablock_token", "value": project.token(role)}
        return visit(bare, [{**cookie, "domain": "127.0.0.1", "path": path}])

    for page in visit(project.link("viewer")), with_cookie("viewer"):
        column(page, 0).first.dblclick()
        expect(page.get_by_text("View only")).to_be_visible()
        expect(page.get_by_role("textbox")).to_have_count(0)
        expect(page.get_by_role("button", name="Add row")).to_have_count(0)
        chart(page, "Bar chart", Values="kind")

    owner = with_cookie("owner")
    press(owner, "Add column")
    confirm(owner, "Add")
    expect(visit(bare).get_by_text("This link doesn’t work")).to_be_visible()


def test_a_lost_connection_is_shown_and_recovered_from(project, visit):
    project.import_csv("pets", PETS)
    page = visit(project.link())
    expect(column(page, 0)).to_have_text(NAMES)
    page.context.set_offline(True)
    expect(page.get_by_text("Reconnecting…")).to_be_visible()
    project.call("delete_record", table_name="pets", record_id=1)
    page.context.set_offline(False)
    expect(column(page, 0)).to_have_text(NAMES[1:])
    expect(page.get_by_text("Live", exact=True)).to_be_visible()


def test_it_fits_a_phone_and_every_control_has_a_name(project, visit):
    shelve(project, "Pets", PETS)
    project.import_csv("pets", PETS)
    page = visit(project.link(), viewport={"width": 360, "height": 740}, has_touch=True)
    for link, loaded in (
        ("Data library", "Animals at home"),
        ("Key-value pairs", "0 pairs"),
        ("pets", "Rex"),
    ):
        press(page, "Menu")
        go(page, link)
        expect(page.get_by_text(loaded)).to_be_visible()
        assert_fits_and_is_labelled(page)
