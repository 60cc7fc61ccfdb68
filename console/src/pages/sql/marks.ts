/** What the editor marks in its text: the statement that would run, and the place of an error. */

import { StateEffect, StateField, type EditorState } from "@codemirror/state";
import { Decoration, EditorView, WidgetType, type DecorationSet } from "@codemirror/view";
import type { ErrorFields } from "../../api/request";
import { statementAt, type Span } from "../../values/statements";
import { tokens } from "../../values/tokens";

/** A longer script is not split again at each key. */
const MOST_MARKED = 100_000;

export const markError = StateEffect.define<{ at: number; error: ErrorFields } | null>();

/** The selection, or else the statement at the cursor. */
export function chosenSpan(state: EditorState): Span | undefined {
  const { from, to, empty, head } = state.selection.main;
  return empty ? statementAt(state.doc.toString(), head) : { from, to };
}

export const currentStatement = EditorView.decorations.compute(["doc", "selection"], (state) => {
  const span = state.selection.main.empty && state.doc.length < MOST_MARKED && chosenSpan(state);
  if (!span) return Decoration.none;
  const [first, last] = [state.doc.lineAt(span.from).number, state.doc.lineAt(span.to).number];
  const line = Decoration.line({ class: "cm-statement" });
  return Decoration.set(
    Array.from({ length: last - first + 1 }, (_, index) => line.range(state.doc.line(first + index).from)),
  );
});

/** Any edit takes the mark away. */
export const errorMark = StateField.define<DecorationSet>({
  create: () => Decoration.none,
  update(marks, { effects, docChanged, state }) {
    const effect = effects.find((one) => one.is(markError));
    if (!effect) return docChanged ? Decoration.none : marks;
    if (!effect.value) return Decoration.none;
    const { at, error } = effect.value;
    const line = state.doc.lineAt(at);
    const [token] = tokens(line.text.slice(at - line.from));
    // An error at the end of the input marks the last character.
    const [from, to] = token ? [at + token.from, at + token.to] : [Math.max(line.from, at - 1), at];
    const note = Decoration.widget({ widget: new Note(error), block: true, side: 1 }).range(line.to);
    return Decoration.set(from < to ? [Decoration.mark({ class: "cm-fault" }).range(from, to), note] : [note]);
  },
  provide: (field) => EditorView.decorations.from(field),
});

class Note extends WidgetType {
  constructor(private readonly error: ErrorFields) {
    super();
  }

  override toDOM(): HTMLElement {
    const note = Object.assign(document.createElement("div"), {
      className: "cm-fault-note",
      textContent: this.error.message,
    });
    if (this.error.hint) note.append(Object.assign(document.createElement("span"), { textContent: this.error.hint }));
    return note;
  }
}
