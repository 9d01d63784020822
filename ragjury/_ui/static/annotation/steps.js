// The timeline of the item on screen: the step that the keys point at, and the marked ones.
//
// Its HTML is the case page's. `clicks.js` handles a click in its summary, which points at a step.

function describeSteps(numbers) {
  return `went wrong at step${numbers.length > 1 ? "s" : ""} ${numbers.join(", ")}`;
}

class StepMarker {
  // `onToggle` gets the number of a step whose mark is to be set or removed.
  constructor(timeline, onToggle) {
    this.timeline = timeline;
    this.box = timeline.querySelector(".steps");
    this.onToggle = onToggle;
    this.marks = element("b", { ariaLive: "polite" });
    const hint = keyHint("J and K move · G goes to a fault · X marks the step");
    timeline.append(element("div.row.small.step-keys", {}, this.marks, hint));
    timeline.addEventListener("click", (event) => this.onClick(event));
  }

  get pointed() {
    return this.box.querySelector(".pointed");
  }

  onClick({ target, detail }) {
    // After a click with the mouse, Enter must go on saving instead of pressing the same control.
    if (detail > 0) target.closest("button, summary")?.blur();
    const step = target.closest(".step");
    if (!step) return;
    this.pointAt(step);
    if (target.closest(".mark-step") && detail < 2) this.toggle();
  }

  pointAt(step) {
    this.pointed?.classList.remove("pointed");
    step.classList.add("pointed");
  }

  // Points at the next step, or with -1 at the previous one. The first key points at what is in view.
  move(direction) {
    const steps = [...this.box.children];
    const inView = steps.find((step) => step.offsetTop + step.offsetHeight > this.box.scrollTop);
    const step = this.pointed ? steps[steps.indexOf(this.pointed) + direction] : inView;
    if (!step) return;
    this.pointAt(step);
    step.scrollIntoView({ block: "nearest" });
    step.querySelector(".head").scrollIntoView({ block: "nearest" });
  }

  // Points at the next step that the summary lists, or after the last at the first.
  goToFault() {
    const jumps = [...this.timeline.querySelectorAll("[data-jump]")];
    const current = Number(this.pointed?.dataset.entry ?? 0);
    (jumps.find((jump) => Number(jump.dataset.jump) > current) ?? jumps[0])?.click();
  }

  // A call that is missing is no step, and takes no mark.
  toggle() {
    if (!this.pointed) this.move(1);
    else if (this.pointed.dataset.step) this.onToggle(Number(this.pointed.dataset.step));
  }

  update(numbers) {
    const text = numbers.length > 0 ? `⚑ It ${describeSteps(numbers)}` : "";
    if (text === this.marks.textContent) return;
    this.marks.textContent = text;
    for (const step of this.box.querySelectorAll("[data-step]")) {
      setPressed(step.querySelector(".mark-step"), numbers.includes(Number(step.dataset.step)));
    }
  }
}
