"""A session of the dashboard without a browser."""

import json
import re
from html import unescape
from urllib.parse import parse_qsl, urlsplit

from streamlit.testing.v1 import AppTest

from ragjury._paths import bundled
from ragjury._ui.widgets.routes import script


class Visitor:
    """One session of the dashboard. It follows links as the browser does."""

    def __init__(self, url):
        self.app = AppTest.from_file(str(bundled("app.py")), default_timeout=60)
        self.open(url)

    def open(self, url):
        address = urlsplit(url)
        self.app.switch_page(script(address.path.removeprefix("./")))
        self.app.query_params = dict(parse_qsl(address.query))
        assert not self.app.run().exception
        return self

    @property
    def markup(self):
        return " ".join(element.proto.body for element in self.app.main.get("html"))

    @property
    def text(self):
        return plain(self.markup)

    @property
    def title(self):
        return plain(re.search("<h1>(.*?)</h1>", self.markup)[1])

    @property
    def links(self):
        found = re.findall(r'<a [^>]*?href="(\./[^"]*)"[^>]*>(.*?)</a>', self.markup, re.S)
        return [(plain(text), unescape(href)) for href, text in found]

    def follow(self, text):
        return self.open(next(href for shown, href in self.links if shown == text))

    def choose(self, label, option):
        next(box for box in self.app.selectbox if box.label == label).select(option).run()
        assert not self.app.exception

    def sidebar_query(self, title):
        entries = [entry.proto for entry in self.app.sidebar.get("page_link")]
        return next(entry.query_string for entry in entries if entry.label == title)

    def chart(self, title):
        """The last trace of the chart that has this title."""
        figures = [json.loads(chart.proto.spec) for chart in self.app.get("plotly_chart")]
        return next(f["data"][-1] for f in figures if f["layout"]["title"]["text"] == title)


def plain(markup):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", markup)).split())
