import http.server
import json
import threading
from pathlib import Path

import pytest
from pages import (
    MARKUP,
    assert_fits_and_is_labelled,
    choose,
    column,
    confirm,
    drop,
    go,
    press,
    publish,
    upload,
)
from playwright.sync_api import expect

RIVERS = "name,km,sea\nNile,6650,Mediterranean\nAmazon,6400,Atlantic\n"


@pytest.fixture
def author(server, visit):
    def open_pages(**options):
        return visit(f"{server.url}/datasets#token={server.token('librarian')}", **options)

    return open_pages


@pytest.fixture
def feed():
    """A source on this machine, which serves whatever its `rows` are."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if source.rows else 403)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"chart": source.rows}).encode())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as source:
        source.url = f"http://127.0.0.1:{source.server_port}/top.json"
        threading.Thread(target=source.serve_forever).start()
        yield source
        source.shutdown()


def test_an_author_publishes_and_rolls_back(project, visit, author):
    page = author()
    upload(page, "New dataset", "Rivers.csv", RIVERS)
    expect(page.get_by_text("2 rows added")).to_be_visible()
    page.get_by_label("Category").fill("Water")
    page.get_by_label("Description").fill("The longest ones")
    confirm(page, "Publish")
    expect(page.get_by_text("Listed", exact=True)).to_be_visible()

    student = visit(project.link())
    go(student, "Data library")
    press(student.get_by_role("article", name="Rivers"), "Add")
    expect(column(student, 1)).to_have_text(["6650", "6400"])
    original = project.records("Rivers")

    drop(page, "rivers-2.csv", "name,km\nAmazon,6400\nNile,6695\nYangtze,6300\n")
    page.get_by_label("Match rows by").select_option("name")
    expect(page.get_by_role("region", name="Added rows")).to_contain_text("Yangtze")
    expect(page.locator("del", has_text="6650")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text('1 project, and would lose "sea"')
    press(page, "Publish")
    expect(page.get_by_label("Go on anyway")).to_be_focused()
    assert project.records("Rivers") == original
    page.get_by_label("Go on anyway").check()
    confirm(page, "Publish")
    expect(column(student, 1)).to_have_text(["6400", "6695", "6300"])

    press(page, "Versions")
    press(page, "Roll back to version 1")
    expect(page.get_by_text("New column “sea”")).to_be_visible()
    confirm(page, "Roll back")
    expect(page.get_by_role("row", name="Current")).to_contain_text("A rollback")
    expect(column(student, 1)).to_have_text(["6650", "6400"])
    assert project.records("Rivers") == original

    choose(page, "Dataset actions", "Retire")
    confirm(page, "Retire")
    go(page, "Datasets")
    row = page.get_by_role("row", name="Rivers")
    row.scroll_into_view_if_needed()
    expect(row).to_contain_text("Retired")
    expect(row).to_contain_text("1 project")


def test_a_late_reply_does_not_undo_a_step_to_another_page(server, author):
    publish(server, "Capes", "v\n1\n")
    page = author()
    page.get_by_label("Search datasets").fill("Capes")
    expect(page.get_by_role("row", name="Capes")).to_contain_text("0 projects")

    def step_away(route):
        # The reply comes after the address has changed, and before the page hears of it.
        page.evaluate("history.pushState(null, '', '#datasets=')")
        route.continue_()

    page.route("**/library/dataset?name=Capes*", step_away)
    go(page, "Capes")
    expect(page.get_by_text("Version 1 ·")).to_be_visible()
    assert page.evaluate("location.hash") == "#datasets="


def test_an_upload_never_replaces_a_version_unseen(server, author):
    publish(server, "Seas", "v\n1\n")
    page = author()
    go(page, "Seas")
    upload(page, "Upload a version", "bad.csv", 'v\n"2\n')
    expect(page.get_by_role("alert")).to_contain_text("Line 2")
    expect(page.get_by_role("button", name="Publish")).to_be_disabled()
    confirm(page, "Cancel")

    upload(page, "Upload a version", "seas.csv", "v\n2\n")
    expect(page.get_by_text("1 row changed")).to_be_visible()
    publish(server, "Seas", "v\n3\n")
    press(page, "Publish")
    expect(page.get_by_role("alert")).to_be_visible()
    assert server.call("get_dataset", role="librarian", name="Seas")["version"] == 2


def test_an_empty_file_and_a_rollback_that_drops_a_column_are_agreed_to(project, author):
    page = author()
    upload(page, "New dataset", "Brooks.csv", "name\n")
    expect(page.get_by_role("alert")).to_contain_text("would have no rows")
    page.get_by_label("Go on anyway").check()
    confirm(page, "Publish")
    expect(page.get_by_text("Version 1 ·")).to_be_visible()

    publish(project.server, "Brooks", RIVERS)
    project.call("add_shared_table", table_name="Brooks")
    page.reload()
    press(page, "Versions")
    press(page, "Roll back to version 1")
    expect(page.get_by_role("alert")).to_contain_text('would lose "km", "sea"')
    page.get_by_label("Go on anyway").check()
    confirm(page, "Roll back")
    assert project.records("Brooks") == []


def test_a_draft_that_is_replaced_during_its_review_is_not_approved(server, author):
    def hold(description):
        path = f"/library/dataset?name=Creeks&draft=true&description={description}"
        assert server.send("PUT", path, RIVERS.encode(), server.token("librarian"))[0] == 200

    hold("Reviewed")
    page = author()
    go(page, "Review queue")
    press(page, "Review Creeks")
    expect(page.get_by_role("dialog")).to_contain_text("Its description becomes “Reviewed”")
    hold("Unseen")
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("A newer draft has replaced")
    creeks = server.call("get_dataset", role="librarian", name="Creeks")
    assert creeks["version"] is None
    discard = {"name": "Creeks", "action": "discard", "content": creeks["draft"]["content"]}
    server.call("change_dataset", role="librarian", **discard)


def test_a_held_upload_can_be_discarded(author):
    page = author()
    upload(page, "New dataset", "Streams.csv", RIVERS)
    page.get_by_label("Hold for review").check()
    confirm(page, "Publish")
    expect(page.get_by_text("Nothing published yet")).to_be_visible()
    press(page, "Review the draft")
    expect(page.get_by_role("region", name="Added rows")).to_contain_text("Nile")
    confirm(page, "Discard the draft")
    expect(page.get_by_role("heading", level=1)).to_have_text("Datasets")
    expect(page.get_by_role("link", name="Streams")).to_have_count(0)


def test_a_live_dataset_waits_for_review_and_shows_its_failures(author, feed):
    feed.rows = [{"song": {"title": "Up"}}]
    page = author()
    go(page, "Live sources")
    press(page, "New live dataset")
    page.get_by_label("Name", exact=True).fill("Top songs")
    page.get_by_label("Addresses").fill(feed.url)
    page.get_by_text("Choose rows and columns").click()
    page.get_by_label("Path to the rows").fill("chart")
    press(page, "Add a column")
    page.get_by_label("Column name").fill("Title")
    page.get_by_label("Path in a row").fill("song.title")
    confirm(page, "Save and check")
    expect(page.get_by_role("definition").filter(has_text="Published new rows")).to_be_visible()

    feed.rows = [{"song": {"title": "Down"}}]
    press(page, "Edit")
    page.get_by_label("Hold every update for review").check()
    confirm(page, "Save and check")
    go(page, "Review queue")
    press(page, "Review Top songs")
    expect(page.get_by_role("dialog")).to_contain_text("Down")
    confirm(page, "Approve")
    expect(page.get_by_text("Nothing to review")).to_be_visible()

    feed.rows = None
    go(page, "Live sources")
    press(page, "Check Top songs now")
    expect(page.get_by_role("row", name="Failing")).to_contain_text("403")
    go(page, "Top songs")
    press(page, "Rows")
    expect(column(page, 0)).to_have_text(["Down"])


def test_the_manifest_form_previews_keeps_other_fields_and_notices_a_conflict(project, author):
    publish(project.server, "Hills", "v\n1\n")
    stray = {"name": "Gone", "published": False, "extra": [1]}
    manifest = {"categories": [], "tables": [stray, None]}
    project.call("set_library_manifest", role="librarian", library_manifest=manifest)
    first, second = author(), author()
    for page in first, second:
        go(page, "Manifest")
        expect(page.get_by_role("note")).to_contain_text("“Gone”")
        press(page, "Add a category")

    first.get_by_label("Name").fill("Land")
    choose(first, "Add a dataset", "Hills")
    first.locator("summary", has_text="Hills").click()
    first.get_by_role("textbox", name="Description").last.fill("Not quite mountains")
    expect(first.get_by_role("region", name="Preview")).to_contain_text("Not quite mountains")
    press(first, "Save")
    expect(first.get_by_text("Saved the manifest")).to_be_visible()

    press(second, "Save")
    expect(second.get_by_role("alert")).to_contain_text("Someone else")
    assert project.call("get_library_manifest") == {
        "categories": [{"name": "Land", "published": True, "datasets": ["Hills"]}],
        "tables": [
            stray,
            None,
            {"name": "Hills", "description": "Not quite mountains", "published": True},
        ],
    }
    press(second, "Discard changes")
    expect(second.locator("summary", has_text="Land")).to_be_visible()


def test_markup_stays_text_for_authors_on_a_phone(server, author):
    name = f"{MARKUP} for authors"
    publish(server, name, f'"{MARKUP}"\n1\n')
    page = author(viewport={"width": 360, "height": 740}, has_touch=True)
    go(page, name)
    expect(page.get_by_role("heading", level=1)).to_have_text(name)
    upload(page, "Upload a version", "new.csv", f'"{MARKUP}"\n{MARKUP}\n')
    # Once among the file's first rows, and once among the changes.
    expect(page.get_by_role("dialog").get_by_role("cell", name=MARKUP)).to_have_count(2)
    expect(page.locator("b, img[src=x]")).to_have_count(0)
    confirm(page, "Cancel")
    for view in "Datasets", "Review queue", "Live sources", "Manifest":
        press(page, "Menu")
        go(page, view)
        expect(page.get_by_role("heading", level=1)).to_have_text(view)
        assert_fits_and_is_labelled(page)


def test_only_a_librarian_gets_in(project, visit):
    page = visit(f"{project.server.url}/datasets#token={project.token()}")
    expect(page.get_by_text("This link doesn’t work")).to_be_visible()


def test_an_author_notes_and_downloads_any_version(server, author):
    publish(server, "Canals", "name\nSuez\n")
    page = author()
    go(page, "Canals")
    upload(page, "Upload a version", "canals.csv", "name\nSuez\nGöta\n")
    page.get_by_label("Note").fill("Added Sweden")
    confirm(page, "Publish")
    expect(column(page, 0)).to_have_count(2)
    press(page, "Versions")
    press(page, "Write a note on version 1")
    page.get_by_role("textbox").fill("The first")
    confirm(page, "Save")
    page.reload()
    expect(page.locator("td .sentence")).to_have_text(["Added Sweden", "The first"])
    for version, rows in (1, "1,Suez\n"), (2, "1,Suez\n2,Göta\n"):
        with page.expect_download() as download:
            press(page, f"Download version {version}")
        assert Path(download.value.path()).read_text("utf-8-sig") == "id,name\n" + rows


def test_a_second_held_upload_and_a_category_in_another_case_are_asked_about(server, author):
    page = author()
    for name, category in ("Atoms", "Science"), ("Moons", "science "):
        go(page, "Datasets")
        upload(page, "New dataset", f"{name}.csv", "name\nOne\n")
        page.get_by_label("Category").fill(category)
        press(page, "Publish")
        if name == "Moons":
            expect(page.get_by_label("Put it in “Science”")).to_be_checked()
            press(page, "Go on")
        expect(page.get_by_role("heading", level=1)).to_have_text(name)
    manifest = server.send("GET", "/library/datasets", token=server.token("librarian"))[1][
        "manifest"
    ]
    sciences = [it["datasets"] for it in manifest["categories"] if "cience" in it["name"]]
    assert sciences == [["Atoms", "Moons"]]

    for rows in "Two", "Three":
        upload(page, "Upload a version", "moons.csv", f"name\n{rows}\n")
        page.get_by_label("Hold for review").check()
        if rows == "Three":
            expect(page.get_by_role("alert")).to_contain_text("which this one would replace")
            page.get_by_label("Go on anyway").check()
        confirm(page, "Publish")
    token = server.token("librarian")
    status, refusal = server.send(
        "PUT", "/library/dataset?name=Moons&draft=true", b"name\nFour\n", token
    )
    assert status == 400 and "allow_loss" in refusal["msg"]
