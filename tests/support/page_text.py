"""The text of a page of the dashboard, without a browser."""

import html
import re

from streamlit import config
from streamlit.testing.v1 import AppTest

from ragjury._paths import bundled


def page_text(page, **parameters):
    app = AppTest.from_file(str(bundled("app.py")), default_timeout=60)
    app.switch_page(f"pages/{page}.py")
    app.query_params = parameters
    # Without sign-in, the dashboard serves only the machine that it runs on.
    address = config.get_option("server.address")
    config.set_option("server.address", "localhost")
    try:
        app.run()
    finally:
        config.set_option("server.address", address)
    assert not app.exception
    markup = " ".join(element.proto.body for element in app.main.get("html"))
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())
