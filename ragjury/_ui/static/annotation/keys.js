// Turns key presses into shortcuts on any keyboard layout, and sees to it that typing is never one.
// This file knows nothing of the page that uses it.

const TEXT_BOXES = "textarea, input:not([type=checkbox], [type=radio], [type=file])";
// These give keys a meaning of their own.
const OTHER_CONTROLS = "select, [role=listbox], [role=menu], [role=dialog]";
const KEYS_THAT_LEAVE_A_BOX = ["Enter", "Escape", "Tab"];
// Keys that follow each other more closely than this belong to the same text.
const TYPING_PAUSE_MS = 2000;

// Streamlit's modal "Connection error", which it opens within seconds of losing the server.
const OUTAGE_DIALOG =
  "body:has([data-takes-keys]):not(:has([data-test-connection-state=CONNECTED])) > [data-testid=stDialog]";

// Whether a key belongs to an input method, as the Enter that ends a Korean or Japanese word does.
// Safari ends the composition before it reports that key, and then only the code 229 tells.
function isComposing(event) {
  return event.isComposing || event.keyCode === 229;
}

// The name of the pressed key: a digit, a Latin letter in lower case, or else `event.key`.
function keyOf({ key, code }) {
  // A Latin letter means itself wherever it lies, as the A of a French keyboard does.
  if (/^[a-z0-9]$/i.test(key)) return key.toLowerCase();
  // A French keyboard gives its digits only with Shift.
  if (/^Digit\d$/.test(code)) return code.at(-1);
  // Korean and Russian keyboards have the Latin letter printed beside their own. Punctuation does
  // not count: the French comma lies where the English M does.
  const isOtherScript = key === "Process" || /^[^\p{Script=Latin}\p{Script=Common}]+$/u.test(key);
  return isOtherScript && /^Key[A-Z]$/.test(code) ? code.at(-1).toLowerCase() : key;
}

function hasModifier(event) {
  return event.ctrlKey || event.metaKey || event.altKey || event.getModifierState("AltGraph");
}

// Remembers the text box that someone is writing in, until they leave it by a key or a click. If
// anything else takes the focus away, the keys that follow still go into that box.
class TypingGuard {
  constructor(root, signal) {
    this.root = root;
    this.textBox = null;
    this.typedAt = 0;
    const options = { capture: true, signal };
    const onEnteringBox = ({ target }) => {
      if (target.matches?.(TEXT_BOXES)) this.remember(target);
    };
    document.addEventListener("focusin", onEnteringBox, options);
    document.addEventListener("input", onEnteringBox, options);
    document.addEventListener("pointerdown", ({ target }) => this.remember(target), options);
  }

  remember(node) {
    this.textBox = this.root.contains(node) && node.matches(TEXT_BOXES) ? node : null;
    this.typedAt = Date.now();
  }

  // Whether a key is part of a text. If it has gone astray, this leads it back to its box.
  claims(event) {
    const isInBox = Boolean(event.composedPath()[0].matches?.(TEXT_BOXES));
    if (!isInBox && !this.textBox) return false;
    const isNewLine = event.key === "Enter" && event.shiftKey;
    if (KEYS_THAT_LEAVE_A_BOX.includes(event.key) && !isNewLine && !isComposing(event)) this.textBox = null;
    else if (!isInBox && !hasModifier(event)) this.leadBack(event);
    return true;
  }

  leadBack(event) {
    const { textBox } = this;
    // Streamlit has shortcuts of its own, which must not see the key.
    event.stopPropagation();
    textBox.focus();
    if (document.activeElement === textBox) return;

    // The box is out of reach, as it is while Streamlit shows an error in place of the page.
    if (Date.now() - this.typedAt > TYPING_PAUSE_MS) {
      // If the page is there and the box is not, it will not come back.
      if (this.root.isConnected) this.textBox = null;
      return;
    }
    this.typedAt = Date.now();
    if ([...event.key].length > 1) return;
    event.preventDefault();
    textBox.setRangeText(event.key, textBox.selectionStart, textBox.selectionEnd, "end");
    textBox.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

// The outage's dialog would take the focus, end a composition and block every click. So it is
// hidden, which keeps it from being focused, and closed as soon as it opens.
function dismissOutageDialog(root, signal) {
  root.dataset.takesKeys = "";
  const style = document.createElement("style");
  style.textContent = `${OUTAGE_DIALOG} { display: none; }`;
  document.head.append(style);
  const observer = new MutationObserver(() => {
    const closeButton = document.querySelector(`${OUTAGE_DIALOG} button[aria-label=Close]`);
    if (!closeButton) return;
    closeButton.click();
    root.dispatchEvent(new Event("outage"));
  });
  observer.observe(document.body, { childList: true });
  signal.addEventListener("abort", () => {
    observer.disconnect();
    style.remove();
  });
}

// Calls `onKey(key, event)` for each key that may be a shortcut, while `root` is in the page and
// until `signal` aborts. `key` is as `keyOf` names it.
//
// `root` gets the event "outage" in place of Streamlit's dialog, and has to tell the user itself.
function listenForShortcuts(root, onKey, signal) {
  const typing = new TypingGuard(root, signal);
  dismissOutageDialog(root, signal);

  function onKeyDown(event) {
    // A browser that fills in a form sends events with no key.
    if (!event.key || typing.claims(event)) return;
    if (!root.isConnected || event.isComposing || hasModifier(event)) return;
    if (event.target.closest?.(OTHER_CONTROLS)) return;
    if (event.key === "Enter" && event.target.closest?.("a, button, summary")) return;
    onKey(keyOf(event), event);
  }
  document.addEventListener("keydown", onKeyDown, { capture: true, signal });
}
