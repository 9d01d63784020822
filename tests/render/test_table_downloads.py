"""A rendered table is read back as the rows that it shows."""

from ragjury._render.html.tables import TABLE, rows_of


def test_cells_read_as_they_are_shown_and_users_text_stays_text():
    html = """<p>Before</p><table class="grid">
      <thead><tr><th></th><th class="num">tool.<wbr>f1</th><th>Note</th><th>Note</th></tr></thead>
      <tbody>
        <tr><td>007</td><td class="num"><a>−1,200.5</a></td>
          <td>=1+1 &lt;b&gt;</td><td>a<br>b</td></tr>
        <tr><td colspan="3">Group</td><td class="num">12</td></tr>
      </tbody></table><table><tr><td>A layout</td></tr></table>"""
    (table,) = TABLE.findall(html)
    assert rows_of(table) == [
        {"Column 1": "007", "tool.f1": -1200.5, "Note": "=1+1 <b>", "Note 2": "a b"},
        {"Column 1": "Group", "tool.f1": None, "Note": None, "Note 2": 12},
    ]
