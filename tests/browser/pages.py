"""Finds things on a page as a person would: by role and label."""

from urllib.parse import unquote, urlencode

from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)><b>&amp;</b>"


def go(page, link):
    page.get_by_role("link", name=link).first.click()


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def choose(page, menu, item):
    press(page, menu)
    page.get_by_role("menuitem", name=item).click()


def confirm(page, name):
    press(page.get_by_role("dialog"), name)
    expect(page.get_by_role("dialog")).to_have_count(0)


def column(page, position):
    """The cells of one column of the grid. Position 0 is the first after the id."""
    return page.locator(f"[role=grid] tbody td:nth-of-type({position + 1})")


def edit(page, cell, text):
    cell.dblclick()
    cell.get_by_role("textbox").fill(text)
    page.keyboard.press("Enter")


def saved(page):
    expect(page.get_by_text("All changes saved")).to_be_attached()


def slow(page):
    """A school's network."""
    network = page.context.new_cdp_session(page)
    speeds = {"offline": False, "latency": 150, "downloadThroughput": -1, "uploadThroughput": -1}
    network.send("Network.enable")
    network.send("Network.emulateNetworkConditions", speeds)


def add_filter(page, name, test, value=None):
    """`value` is text to type, a list of values to tick, or the two ends of a range."""
    press(page, "Filter")
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("combobox", name="Column").select_option(name)
    dialog.get_by_label("Test").select_option(label=test)
    match value:
        case str():
            dialog.get_by_label("Value").fill(value)
        case list():
            for one in value:
                dialog.get_by_role("checkbox", name=one, exact=True).check()
        case (low, high):
            dialog.get_by_label("From").fill(low)
            dialog.get_by_label("To").fill(high)
    press(dialog, "Apply")


def numbers(page):
    """The cells of the table under a chart."""
    return page.locator(".chart-figure details td")


def svg_of(picture):
    return unquote(picture.get_attribute("src").partition(",")[2])


def undo(page):
    press(page.locator(".toast"), "Undo")


def upload(page, button, name, content):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    data = content if isinstance(content, bytes) else content.encode()
    chooser.value.set_files({"name": name, "mimeType": "text/csv", "buffer": data})


def drop(page, name, text):
    script = """([name, text]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name));
        return transfer;
    }"""
    transfer = page.evaluate_handle(script, [name, text])
    for event in ("dragover", "drop"):
        page.dispatch_event("main", event, {"dataTransfer": transfer})


def chart(page, kind, **columns):
    press(page, "Chart")
    page.get_by_label("Chart type").select_option(label=kind)
    for label, name in columns.items():
        page.get_by_role("combobox", name=label.replace("_", " "), exact=True).select_option(
            value=name
        )
    # Each choice draws a chart, and the last one's title ends in its columns.
    title = " by ".join(reversed(columns.values()))
    picture = page.get_by_role("img", name=kind).and_(page.get_by_alt_text(title))
    expect(picture).to_be_visible()
    # This fails if the SVG is not well formed.
    picture.evaluate("image => image.decode()")
    return picture


def assert_fits_and_is_labelled(page):
    for part in "html", "main":
        width = page.locator(part).evaluate("part => part.scrollWidth")
        assert width == page.viewport_size["width"]
    tree = page.context.new_cdp_session(page).send("Accessibility.getFullAXTree")["nodes"]
    roles = {"button", "link", "textbox", "searchbox", "checkbox", "combobox", "grid"}
    controls = [node for node in tree if node.get("role", {}).get("value") in roles]
    assert controls and all(node["name"]["value"] for node in controls)


def publish(server, name, csv):
    path = "/library/dataset?" + urlencode({"name": name})
    status, reply = server.send("PUT", path, csv.encode(), server.token("librarian"))
    assert status == 200, reply
