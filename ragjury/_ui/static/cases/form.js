// The fields of one golden case. They are made once, so that typing is never interrupted.

class CaseFormView {
  constructor(desk, onChange) {
    this.desk = desk;
    this.onChange = onChange;
    this.drawnDraft = null;
    this.drawnPassages = null;

    this.question = this.textBox("textarea", "question", { rows: 2 });
    this.reference = this.textBox("textarea", "reference", { rows: 3 });
    this.tags = this.textBox("input", "tags", { placeholder: "hard, topic = leave" });
    this.comment = element("input", { dir: "auto", oninput: () => this.edit((draft) => (draft.comment = this.comment.value)) });
    this.unanswerable = element("input", { type: "checkbox", onchange: () => this.toggleUnanswerable() });
    this.context = element("div");
    this.otherReferences = element("div.small");
    this.expectedCalls = element("div.small");
    this.passagesTitle = element("span.label");
    this.passages = element("div.ticked");
    this.root = element(
      "div.case-form",
      {},
      this.context,
      this.labelled("Q", "Question", this.question),
      this.labelled("R", "Reference", this.reference),
      this.otherReferences,
      this.expectedCalls,
      element("div", {}, this.passagesTitle, this.passages),
      element("label.choice", {}, this.unanswerable, element("kbd", { ariaHidden: "true" }, "N"), "Unanswerable: the right reply is a refusal"),
      this.labelled("T", "Tags", this.tags),
      desk instanceof CheckingDesk && this.labelled("C", "Comment for the writer", this.comment),
    );
  }

  textBox(tag, field, properties) {
    const box = element(tag, { dir: "auto", ...properties });
    box.oninput = () => this.edit(({ form }) => (form[field] = box.value));
    return box;
  }

  labelled(key, title, box) {
    box.ariaLabel = title;
    return element("label", {}, element("span.label", {}, title, " ", element("kbd", {}, key)), box);
  }

  edit(change) {
    this.desk.edit(change);
    this.onChange();
  }

  toggleUnanswerable() {
    this.edit(({ form }) => (form.unanswerable = !form.unanswerable));
  }

  draw() {
    const { draft, opened } = this.desk;
    if (draft !== this.drawnDraft) {
      this.drawnDraft = draft;
      for (const field of ["question", "reference", "tags"]) this[field].value = draft.form[field];
      this.comment.value = draft.comment;
      this.context.replaceChildren(...[earlierMessages(opened?.history ?? [])].flat());
      const others = opened?.other_references ?? [];
      this.otherReferences.textContent = others.length > 0 ? `Also accepted: ${others.join(" | ")}` : "";
      const calls = opened?.expected_calls;
      const lines = calls ? [`Expected tool calls: ${calls.length || "none"}`, ...calls] : [];
      this.expectedCalls.replaceChildren(...lines.map((line) => element("div.text", {}, line)));
    }
    this.unanswerable.checked = draft.form.unanswerable;
    this.drawPassages(draft.form.passages);
  }

  drawPassages(passages) {
    if (JSON.stringify(passages) === this.drawnPassages) return;
    this.drawnPassages = JSON.stringify(passages);
    this.passagesTitle.textContent = `Passages that answer it (${passages.length})`;
    const entries = passages.map((passage) => {
      const untick = () => {
        this.desk.toggle(passage);
        this.onChange();
      };
      const isGone = this.desk.reply.corpus && passage.id && !passage.document;
      const place = element("span.small", {}, placeOf(passage), isGone && " · not in the corpus");
      const text = passage.text ? textBlock(passage.text) : muted("The case has only its id.");
      return element("div.entry.gold", {}, element("div.row", {}, place, keyButton("", "Untick", untick, ".quiet")), text);
    });
    this.passages.replaceChildren(...(entries.length > 0 ? entries : [element("span.small", {}, "None is ticked.")]));
  }
}
