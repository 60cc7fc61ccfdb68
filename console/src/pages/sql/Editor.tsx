/** CodeMirror, set up for Weir's SQL. */

import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
  closeCompletion,
} from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { PostgreSQL, SQLDialect } from "@codemirror/lang-sql";
import { bracketMatching, HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { search, searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import {
  drawSelection,
  EditorView,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
  tooltips,
} from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { useEffect, useImperativeHandle, useRef, type Ref } from "react";
import { COMMON_WORDS } from "../../values/tokens";
import { complete, type Names } from "./completion";
import "./editor.css";
import { chosenSpan, currentStatement, errorMark, markError } from "./marks";
import type { Run } from "./runs";

export interface EditorHandle {
  /** What a run would take: the selection or the statement, or with `all` the whole text. */
  chosen: (all: boolean) => { sql: string; from: number } | undefined;
  /** Puts text in place of the selection. */
  insert: (text: string) => void;
  /** Adds a statement at the end, with the cursor in it. */
  append: (sql: string) => void;
}

interface Props {
  ref: Ref<EditorHandle>;
  /** Read once. */
  initial: string;
  names: Names;
  /** Its error is marked, if the text has not changed since. */
  run: Run | undefined;
  onChange: (sql: string) => void;
}

// PostgreSQL's dialect lists every word that any standard knows, so that most columns' names would be coloured.
const DIALECT = SQLDialect.define({ ...PostgreSQL.spec, keywords: [...COMMON_WORDS].join(" ") });
const COLOURS = HighlightStyle.define([
  { tag: [tags.keyword, tags.null, tags.bool], class: "code-keyword" },
  { tag: tags.string, class: "code-string" },
  { tag: tags.special(tags.string), class: "code-name" },
  { tag: tags.number, class: "code-number" },
  { tag: tags.typeName, class: "code-type" },
  { tag: tags.comment, class: "code-comment" },
]);

export function Editor({ ref, run, ...props }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const latest = useRef(props);
  useEffect(() => {
    latest.current = props;
  });

  useEffect(() => {
    const extensions = [
      lineNumbers(),
      highlightSpecialChars(),
      history(),
      drawSelection(),
      bracketMatching(),
      closeBrackets(),
      search({ top: true }),
      tooltips({ position: "fixed" }),
      DIALECT.language,
      syntaxHighlighting(COLOURS),
      autocompletion({
        override: [(context) => complete(context, latest.current.names)],
        icons: false,
        optionClass: ({ type }) => `option-${type ?? ""}`,
      }),
      EditorView.lineWrapping,
      currentStatement,
      errorMark,
      placeholder("SELECT …"),
      EditorState.allowMultipleSelections.of(true),
      EditorView.contentAttributes.of({ "aria-label": "SQL editor" }),
      EditorView.updateListener.of(({ docChanged, state }) => {
        if (docChanged) latest.current.onChange(state.doc.toString());
      }),
      keymap.of([
        { key: "Tab", run: acceptCompletion },
        indentWithTab,
        ...closeBracketsKeymap,
        // The page runs the statement on this key.
        ...defaultKeymap.filter(({ key }) => key !== "Mod-Enter"),
        ...searchKeymap,
        ...historyKeymap,
      ]),
    ];
    const made = (view.current = new EditorView({
      parent: parent.current ?? undefined,
      doc: latest.current.initial,
      extensions,
    }));
    made.dispatch({ selection: { anchor: made.state.doc.length } });
    // On a touch screen, the focus would bring up the keyboard.
    if (matchMedia("(pointer: fine)").matches) made.focus();
    return () => made.destroy();
  }, []);

  const { id, sql = "", from = 0, error, errorAt } = run ?? {};
  useEffect(() => {
    const editor = view.current;
    if (!editor) return;
    if (!error || errorAt === undefined || editor.state.sliceDoc(from, from + sql.length) !== sql)
      return editor.dispatch({ effects: markError.of(null) });
    const at = from + errorAt;
    editor.dispatch({
      effects: [markError.of({ at, error: error.fields }), EditorView.scrollIntoView(at, { yMargin: 60 })],
    });
  }, [id, sql, from, error, errorAt]);

  useImperativeHandle(
    ref,
    () => ({
      chosen(all) {
        if (!view.current) return undefined;
        closeCompletion(view.current);
        const { state } = view.current;
        const span = all ? { from: 0, to: state.doc.length } : chosenSpan(state);
        return span && { sql: state.sliceDoc(span.from, span.to), from: span.from };
      },
      insert(text) {
        view.current?.dispatch(view.current.state.replaceSelection(text));
        view.current?.focus();
      },
      append(statement) {
        if (!view.current) return;
        const { doc } = view.current.state;
        const old = doc.toString().trimEnd();
        const lastLine = old.slice(old.lastIndexOf("\n") + 1);
        const gap = old === "" ? "" : old.endsWith(";") ? "\n\n" : lastLine.includes("--") ? "\n;\n\n" : ";\n\n";
        const changes = view.current.state.changes({ from: old.length, to: doc.length, insert: gap + statement });
        view.current.dispatch({ changes, selection: { anchor: changes.newLength }, scrollIntoView: true });
        view.current.focus();
      },
    }),
    [],
  );

  return <div ref={parent} className="editor" />;
}
