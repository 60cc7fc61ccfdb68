/** The keys that work on every page, and the dialog that lists all keys. */

import { useEffect } from "react";
import { MOD } from "../components/controls";
import { Dialog } from "../components/Dialog";
import { PAGES } from "./pages";
import { navigate } from "./route";

const GROUPS: Record<string, [what: string, ...keys: string[]][]> = {
  Anywhere: [...PAGES.map(({ title, key }): [string, string, string] => [title, "g", key]), ["This list", "?"]],
  Editor: [
    ["Run the selection or the statement", MOD, "Enter"],
    ["Run everything", MOD, "Shift", "Enter"],
    ["Explain", MOD, "E"],
    ["Cancel", MOD, "."],
    ["Complete", "Ctrl", "Space"],
    ["Comment out", MOD, "/"],
    ["Find and replace", MOD, "F"],
    ["Leave the editor", "Esc", "Tab"],
  ],
  Grid: [
    ["Select cells", "Shift", "Arrows"],
    ["First or last row", MOD, "Home / End"],
    ["Copy", MOD, "C"],
    ["Inspect the cell", "Enter"],
  ],
  Catalog: [["Search", "/"]],
  "Doubtful matches": [
    ["Same", "y"],
    ["Different", "n"],
    ["Skip", "k"],
    ["Undo", "u"],
  ],
};

export function useShortcuts(setShowsKeys: (shows: boolean) => void): void {
  useEffect(() => {
    let previous = "";
    function onKey(event: KeyboardEvent) {
      const isTyping =
        event.target instanceof Element && event.target.closest("input, textarea, select, dialog, .cm-editor");
      if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      const page = previous === "g" ? PAGES.find(({ key }) => key === event.key) : undefined;
      previous = event.key;
      if (page) navigate(page.name);
      else if (event.key === "?") setShowsKeys(true);
      else return;
      event.preventDefault();
    }
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [setShowsKeys]);
}

export function Shortcuts({ onClose }: { onClose: () => void }) {
  return (
    <Dialog title="Keyboard shortcuts" onClose={onClose}>
      {Object.entries(GROUPS).map(([group, shortcuts]) => (
        <section key={group} className="shortcuts">
          <h3>{group}</h3>
          {shortcuts.map(([what, ...keys]) => (
            <div key={what} className="row">
              <span className="grow">{what}</span>
              {keys.map((key) => (
                <kbd key={key}>{key}</kbd>
              ))}
            </div>
          ))}
        </section>
      ))}
    </Dialog>
  );
}
