"""Finds plots in a page, and works them with the real mouse."""


def plot(page, title):
    return page.locator(f".plot:has(.gtitle :text-is('{title}'))").first


def pixel(box, x, y):
    """Where a point of the plot lies in the window."""
    return box.evaluate(
        """(box, [x, y]) => {
            box.scrollIntoView({block: "center"});
            const frame = box.querySelector(".nsewdrag").getBoundingClientRect();
            const share = (value, [low, high]) => (value - low) / (high - low);
            const [across, up] = [share(x, box.layout.xaxis.range), share(y, box.layout.yaxis.range)];
            return [frame.left + frame.width * across, frame.bottom - frame.height * up];
        }""",
        [x, y],
    )


def hover(page, box, x, y):
    page.mouse.move(0, 0)
    page.mouse.move(*pixel(box, x, y))
    return page.wait_for_selector("#hover:visible").text_content()


def ranges(box):
    return box.evaluate("box => [...box.layout.xaxis.range, ...box.layout.yaxis.range]")


def zoom(page, box, corner, opposite):
    page.mouse.move(*pixel(box, *corner))
    page.mouse.down()
    page.mouse.move(*pixel(box, *opposite), steps=3)
    page.mouse.up()


def reset(box):
    box.hover()
    box.locator("[data-title='Reset axes']").click()
