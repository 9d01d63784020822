"""The text of a page of the dashboard, without a browser."""

import html
import re

from streamlit import config
from streamlit.testing.v1 import AppTest

from ragjury._paths import bundled


def open_page(page, **parameters):
    """Run the page at this path of the URL. Overview's is empty."""
    app = AppTest.from_file(str(bundled("app.py")), default_timeout=60)
    if page:
        app.switch_page(f"pages/{page}.py")
    app.query_params = parameters
    return rerun(app)


def click(app, label):
    """Click a button, and run the page again."""
    next(button for button in app.button if button.label == label).click()
    rerun(app)


def rerun(app):
    # Without sign-in, the dashboard serves only the machine that it runs on.
    address = config.get_option("server.address")
    config.set_option("server.address", "localhost")
    try:
        app.run()
    finally:
        config.set_option("server.address", address)
    assert not app.exception
    return app


def markup_of(app):
    return " ".join(element.proto.body for element in app.main.get("html"))


def page_text(page, **parameters):
    markup = markup_of(open_page(page, **parameters))
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())
