// The panel beside the item: the criteria, the comment and the actions.
//
// It is built once and only updated afterwards, so that the next item costs little drawing.

// Every letter that is not a shortcut of the view.
const FREE_LETTERS = "qwertyiopadghjkzxvbn";
const CATEGORY_KEYS = `1234567890${FREE_LETTERS}`;
const MISSING_ANSWER = {
  choice: "Not saved: choose an answer here.",
  text: "Not saved: write an answer here. Spaces alone do not count.",
};

// The key of each of a criterion's choices.
function choiceKeys({ type, choices }) {
  if (type === "yes_no") return ["y", "n"];
  if (type !== "scale") return choices.map((_, index) => CATEGORY_KEYS[index]);
  // A digit always means its own point. Points beyond 0 to 9 get letters.
  const letters = [...FREE_LETTERS];
  return choices.map(([point]) => (point >= 0 && point <= 9 ? String(point) : letters.shift()));
}

function setPressed(button, isPressed) {
  if (button.ariaPressed !== String(isPressed)) button.ariaPressed = String(isPressed);
}

class Panel {
  constructor(controller, view) {
    this.controller = controller;
    this.view = view;
    this.blocks = controller.criteria.map((criterion, index) => this.criterionBlock(criterion, index));
    this.commentBox = this.textArea("Comment (c)", (draft, text) => (draft.comment = text));
    this.flagButton = this.shortcutButton("f", "Flag");
    this.allTurnsText = element("span");
    this.allTurnsButton = view.button("action.all-turns", "a", this.allTurnsText, view.shortcuts.a);

    const actions = [
      view.button("action", "↵", "Save", () => controller.save()),
      this.shortcutButton("u", "Undo"),
      this.shortcutButton("s", "Skip"),
      this.flagButton,
    ];
    if (controller.queue.mode === "answers") actions.push(this.markButton());

    const fields = element(
      "div.fields",
      {},
      this.allTurnsButton,
      this.blocks.map((block) => block.root),
      this.commentBox,
      this.autoAdvanceToggle(),
      this.guidelines(),
    );
    this.root = element("div.panel", {}, fields, element("div.actions", {}, actions));
  }

  shortcutButton(key, text) {
    return this.view.button("action", key, text, this.view.shortcuts[key]);
  }

  markButton() {
    const { view } = this;
    // A tap may clear the selection before its click arrives.
    let pressedSpan = null;
    const button = view.button("action", "m", "Mark unsupported", () => {
      view.mark(view.selectedSpan() ?? pressedSpan);
      pressedSpan = null;
    });
    button.title = "Select text in the answer first.";
    button.onpointerdown = () => (pressedSpan = view.selectedSpan());
    return button;
  }

  autoAdvanceToggle() {
    const checkbox = element("input", { type: "checkbox", checked: this.controller.autoAdvance });
    checkbox.onchange = () => this.controller.setAutoAdvance(checkbox.checked);
    return element("label.small", {}, checkbox, " Save after the last criterion");
  }

  guidelines() {
    const { guidelines } = this.controller.queue;
    if (!guidelines) return null;
    return element("details", { open: true }, element("summary", {}, "Guidelines"), textBlock(guidelines, ".small"));
  }

  // One criterion's question, with a button per choice or else a text box.
  criterionBlock(criterion, index) {
    const { name, question, type, optional } = criterion;
    const hints = [];
    if (question) hints.push(name);
    if (type === "categories") hints.push("any number");
    if (optional) hints.push("optional");
    const title = element(
      "div.row",
      {},
      element("b", {}, question || name),
      element("span.small", {}, hints.join(" · ")),
    );

    const buttons = this.choiceButtons(criterion, index);
    const textBox = type === "comment" ? this.answerBox(name, index) : null;
    const selector = this.controller.criteria.length > 2 ? "div.criterion.dense" : "div.criterion";
    const problem = element("div.problem", { role: "alert", hidden: true }, MISSING_ANSWER[textBox ? "text" : "choice"]);
    const endChoosing = () => this.controller.endChoosing(index);
    const doneButton = type === "categories" && this.view.button("action", "↵", "Done", endChoosing);
    const root = element(selector, {}, title, textBox ?? element("div.choices", {}, buttons, doneButton), problem);
    return { criterion, buttons, textBox, problem, root };
  }

  choiceButtons(criterion, index) {
    const keys = choiceKeys(criterion);
    return criterion.choices.map(([value, text], position) => {
      const key = keys[position];
      // A point whose key is a letter has to show its number too.
      const caption = criterion.type === "scale" && String(value) !== key ? `${value} ${text}` : text;
      return this.view.button("choice", key, element("span", {}, caption), () => this.controller.choose(index, value));
    });
  }

  // The text box of a criterion that is answered in words.
  answerBox(name, index) {
    const { controller } = this;
    const write = (draft, text) => {
      draft.cursor = index;
      draft.answers[name] = text;
    };
    return this.textArea(name, write, () => controller.leaveTextBox(index));
  }

  // A text box that puts its text into the draft with `write`. Enter and Escape leave it.
  textArea(placeholder, write, onEnter = null) {
    const onkeydown = (event) => {
      const isEnter = event.key === "Enter" && !event.shiftKey;
      if (isComposing(event) || !(isEnter || event.key === "Escape")) return;
      event.preventDefault();
      event.target.blur();
      if (isEnter && onEnter) this.view.act(onEnter);
    };
    const oninput = (event) => {
      this.controller.outbox.noteActivity();
      this.controller.editDraft((draft) => write(draft, event.target.value.toWellFormed()));
      this.view.draw();
    };
    return element("textarea", { placeholder, ariaLabel: placeholder, rows: 2, oninput, onkeydown });
  }

  // Fills the text boxes from the draft. This is only for a new item, as it would disturb typing.
  fillTextBoxes() {
    const { answers, comment } = this.controller.draft;
    this.commentBox.value = comment;
    for (const { criterion, textBox } of this.blocks) {
      if (textBox) textBox.value = answers[criterion.name] ?? "";
    }
  }

  // Makes the next update scroll to the framed criterion, even if it is the same as on the last item.
  forgetFrame() {
    for (const { root } of this.blocks) root.classList.remove("active");
  }

  // Shows the draft's choices and flag, and frames the criterion that the keys answer.
  update() {
    const { answers, cursor, flagged } = this.controller.draft;
    this.blocks.forEach(({ criterion, buttons, problem, root }, index) => {
      const chosen = [answers[criterion.name]].flat();
      criterion.choices.forEach(([value], position) => setPressed(buttons[position], chosen.includes(value)));
      problem.hidden = index !== this.controller.missedIndex || this.controller.isAnswered(criterion);
      const isActive = index === cursor;
      if (isActive && !root.classList.contains("active")) root.scrollIntoView({ block: "nearest" });
      root.classList.toggle("active", isActive);
    });
    setPressed(this.flagButton, flagged);
    this.updateAllTurns();
  }

  updateAllTurns() {
    const { mayLabelAllTurns, waitingTurns, currentItem, draft } = this.controller;
    this.allTurnsButton.hidden = !mayLabelAllTurns;
    if (!mayLabelAllTurns) return;
    const count = waitingTurns.length + 1;
    const turns = count === currentItem.conversation.total ? `all ${count} turns` : `the ${count} turns left`;
    this.allTurnsText.textContent = `${draft.isForAllTurns ? "✓ " : ""}One label for ${turns}`;
    setPressed(this.allTurnsButton, draft.isForAllTurns);
  }

  // A criterion that is answered in words takes the keyboard when its turn comes.
  focusActiveTextBox() {
    if (!this.controller.hasItem || document.activeElement === this.commentBox) return;
    this.blocks[this.controller.draft.cursor].textBox?.focus();
  }
}
