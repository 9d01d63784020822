// The criteria, the comment and the actions. Built once, so that going on costs little drawing.
const LETTERS = "qwertyiopadghjkzxvbn"; // all that are no shortcut
const CHOICE_KEYS = `1234567890${LETTERS}`;

function keysOf({ type, choices }) {
  if (type === "yes_no") return ["y", "n"];
  if (type !== "scale") return choices.map((_, index) => CHOICE_KEYS[index]);
  // A digit always means its own point. Points beyond 0 to 9 get letters.
  const letters = [...LETTERS];
  return choices.map(([point]) => (point >= 0 && point <= 9 ? String(point) : letters.shift()));
}

class Panel {
  constructor(desk, view) {
    this.desk = desk;
    this.view = view;
    this.blocks = desk.criteria.map((criterion, index) => this.block(criterion, index));
    this.comment = this.textArea("Comment (c)", (draft, value) => (draft.comment = value));

    const action = (key, words) => view.button("action", key, words, view.shortcuts[key]);
    this.flag = action("f", "Flag");
    const actions = el("div.actions", {},
      view.button("action", "↵", "Save", () => desk.save()),
      action("u", "Undo"),
      action("s", "Skip"),
      this.flag,
      desk.queue.mode === "answers" && action("m", "Mark selection unsupported"));

    const toggle = el("input", { type: "checkbox", checked: desk.autoAdvance });
    toggle.onchange = () => desk.setAutoAdvance(toggle.checked);
    const { guidelines } = desk.queue;
    this.root = el("div.panel", {},
      this.blocks.map((block) => block.root),
      this.comment,
      actions,
      el("label.small", {}, toggle, " Go on after the last criterion"),
      guidelines && el("details", { open: true }, el("summary", {}, "Guidelines"), text(guidelines, ".small")));
  }

  block(criterion, index) {
    const { desk } = this;
    const { name, question, type, optional, choices } = criterion;
    const keys = keysOf(criterion);
    const buttons = choices.map(([value, words], n) => {
      const number = type === "scale" && String(value) !== keys[n] ? `${value} ` : "";
      return this.view.button("choice", keys[n], el("span", {}, number + words), () => desk.choose(index, value));
    });
    const write = (draft, value) => {
      draft.cursor = index;
      draft.answers[name] = value;
    };
    const field = type === "comment" && this.textArea(name, write, () => desk.moveOn(desk.autoAdvance));
    const hints = [question && name, type === "categories" && "any number, then Enter", optional && "optional"];
    const title = el("div.row", {}, el("b", {}, question || name), el("span.small", {}, hints.filter(Boolean).join(" · ")));
    const kind = desk.criteria.length > 2 ? "div.criterion.dense" : "div.criterion";
    return { criterion, buttons, field, root: el(kind, {}, title, field || el("div.choices", {}, buttons)) };
  }

  textArea(placeholder, write, done) {
    const onkeydown = (event) => {
      const isDone = event.key === "Escape" || (event.key === "Enter" && !event.shiftKey);
      if (!isDone || event.isComposing) return;
      event.preventDefault();
      event.target.blur();
      if (event.key === "Enter" && done) this.view.act(done);
    };
    const oninput = (event) => {
      this.desk.courier.activeAt = Date.now();
      this.desk.change((draft) => write(draft, event.target.value.toWellFormed()));
      this.view.drawBar();
    };
    return el("textarea", { placeholder, ariaLabel: placeholder, rows: 2, oninput, onkeydown });
  }

  fillTexts() {
    const { answers, comment } = this.desk.draft;
    this.comment.value = comment;
    for (const { criterion, field } of this.blocks) if (field) field.value = answers[criterion.name] ?? "";
  }

  update() {
    const { answers, cursor, flagged } = this.desk.draft;
    const press = (button, isOn) => {
      if (button.ariaPressed !== String(isOn)) button.ariaPressed = String(isOn);
    };
    this.blocks.forEach(({ criterion, buttons, root }, index) => {
      const chosen = [answers[criterion.name]].flat();
      buttons.forEach((button, n) => press(button, chosen.includes(criterion.choices[n][0])));
      if (index === cursor && !root.classList.contains("active")) root.scrollIntoView({ block: "nearest" });
      root.classList.toggle("active", index === cursor);
    });
    press(this.flag, flagged);
  }

  // A criterion that is answered in words takes the keyboard when its turn comes.
  focusIfTyping() {
    const field = this.desk.current !== null && this.blocks[this.desk.draft.cursor].field;
    if (field && document.activeElement !== this.comment) field.focus();
  }
}
