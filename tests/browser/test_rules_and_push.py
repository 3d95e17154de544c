"""Rules set in the data browser, and changes pushed from one browser to another."""

from pages import assert_fits_and_is_labelled, confirm, go, press
from playwright.sync_api import expect

PHONE = {"width": 375, "height": 667}


def open_poll(project, visit, before=None):
    page = visit("about:blank")
    if before:
        before(page)
    page.goto(f"{project.server.url}/assets/example/poll.html?channel={project.channel}")
    return page


def test_the_poll_is_pushed_to_two_browsers_under_its_rules(project, visit):
    project.call("create_record", table_name="votes", record_json={"pet": "Dog"})
    owner = visit(project.link())
    go(owner, "Who can use it")
    press(owner, "Change the rules for votes")
    owner.get_by_label("In short").select_option("Visitors can add, but not change or delete")
    confirm(owner, "Save")
    row = owner.get_by_role("row", name="votes").get_by_role("cell")
    expect(row).to_have_text(["votes", *["Anyone"] * 2, *["Only the owner"] * 2, "Change"])

    sockets = []
    pages = [
        open_poll(project, visit, lambda page: page.on("websocket", sockets.append)) for _ in "ab"
    ]
    for page in pages:
        expect(page.locator("output")).to_have_text(["1", "0", "0", "0"])
        expect(page.get_by_role("heading")).to_have_text("Which pet is best?")
        # From here on, only a socket can bring news.
        page.route("**/get_changes?*", lambda route: route.abort())
        page.route("**/get_key_value?*", lambda route: route.abort())
    pages[0].get_by_role("button", name="Cat").click()
    pages[1].get_by_role("button", name="Dragon").click()
    project.call("set_key_value", key="question", value="Which is softest?")
    for page in pages:
        expect(page.locator("output")).to_have_text(["1", "1", "0", "1"])
        expect(page.get_by_role("heading")).to_have_text("Which is softest?")
    assert len(sockets) == 2

    cheat = """async (channelId) => {
        const storage = (await import("/client.js")).initDatablockStorage({ channelId });
        const vote = { id: 1, pet: "Cat" };
        const tries = [storage.updateRecord("votes", vote), storage.deleteRecord("votes", vote)];
        return Promise.all(tries.map((it) => it.catch((error) => error.status)));
    }"""
    assert pages[0].evaluate(cheat, project.channel) == [401, 401]


def test_a_page_polls_while_it_has_no_socket(project, visit):
    page = open_poll(
        project, visit, lambda page: page.route("**/get_socket_url*", lambda it: it.abort())
    )
    expect(page.locator("#status")).to_contain_text("No votes")
    for votes in "12":
        project.call("create_record", table_name="votes", record_json={"pet": "Fish"})
        expect(page.locator("output")).to_have_text(["0", "0", votes, "0"])


def test_a_page_whose_socket_is_closed_opens_another_and_misses_nothing(project, visit):
    project.call("create_record", table_name="votes", record_json={"pet": "Dog"})
    keep = """window.sockets = [];
        window.WebSocket = class extends WebSocket {
            constructor(...given) { super(...given); sockets.push(this); }
        };"""
    page = open_poll(project, visit, lambda page: page.add_init_script(keep))
    expect(page.locator("output")).to_have_text(["1", "0", "0", "0"])
    page.wait_for_function("() => sockets[0]?.readyState === WebSocket.OPEN")
    page.route("**/get_changes?*", lambda route: route.abort())
    page.evaluate("sockets[0].close()")
    project.call("create_record", table_name="votes", record_json={"pet": "Cat"})
    expect(page.locator("output")).to_have_text(["1", "1", "0", "0"])
    assert page.evaluate("sockets.length") == 2


def test_rules_by_column_and_group_and_the_pin_are_set_in_plain_words(project, visit):
    project.import_csv("notes", "uid,text\nada,Hello\n")
    page = visit(project.link() + "&access=", viewport=PHONE)
    press(page, "Change the rules for notes")
    page.get_by_label("In short").select_option("Each user has their own rows")
    page.get_by_role("combobox", name="Delete").select_option("Users in a group")
    press(page.get_by_role("dialog"), "Save")
    expect(page.get_by_role("dialog")).to_contain_text("Give the name of the group")
    page.get_by_label("Delete: the group’s name").fill("teachers")
    confirm(page, "Save")
    press(page, "Change who can use GraphQL")
    page.get_by_role("combobox").select_option("Any signed-in user")
    confirm(page, "Save")
    expect(page.get_by_role("heading", name="GraphQL")).to_contain_text("Pinned")
    assert_fits_and_is_labelled(page)

    access = project.call("get_access")
    own = dict.fromkeys(["read", "create", "update"], "column:uid")
    assert (access["tables"], access["graphql"]) == (
        {"notes": own | {"delete": "group:teachers"}},
        "user",
    )
    teacher = visit(project.link("viewer") + "&access=")
    expect(teacher.get_by_role("row", name="notes")).to_contain_text("Users in the group “teachers”")
    expect(teacher.get_by_role("button", name="Change")).to_have_count(0)
