/** From a file to a table: choose it, see how it reads and correct that, load it. */

import { FileUp } from "lucide-react";
import { useRef, useState, type DragEvent } from "react";
import { useQuery } from "../../api/polling";
import { Button } from "../../components/controls";
import { Page } from "../../components/layout";
import { Await, Empty } from "../../components/states";
import "../../objects/objects.css";
import { bytes } from "../../values/format";
import { useStore } from "../../values/store";
import { begin, draft } from "./draft";
import "./import.css";
import { Outcome } from "./Outcome";
import { Preparation } from "./Preparation";

/** The one that a bare name means comes first. */
const SCHEMAS =
  "SELECT name FROM sys.objects WHERE kind = 'schema' ORDER BY name IS DISTINCT FROM current_schema()::text, name";

export default function Import() {
  const current = useStore(draft);
  const schemas = useQuery<{ name: string }>(SCHEMAS);
  const chooser = useRef<HTMLInputElement>(null);
  const [isOver, setOver] = useState(false);
  const isLoading = current?.stage.is === "loading";

  function take(file: File | undefined) {
    if (file && !isLoading) begin(file, schemas.data?.[0]?.name ?? "public");
  }
  function onDrag(event: DragEvent) {
    if (!event.dataTransfer.types.includes("Files")) return;
    // Left to itself, the browser would leave the console and show the file.
    event.preventDefault();
    setOver(event.type === "dragover" && !isLoading);
    if (event.type === "drop") take(event.dataTransfer.files[0]);
  }
  const lead = current && (
    <span className="import-file row">
      <span className="clip">{current.file.name}</span>
      <span className="muted">{bytes(current.file.size)}</span>
    </span>
  );
  const actions = current && (
    <Button disabled={isLoading} onClick={() => chooser.current?.click()}>
      Another file
    </Button>
  );
  return (
    <Page title="Import" lead={lead} actions={actions} fill>
      <div className={`import ${isOver ? "is-over" : ""}`} onDragOver={onDrag} onDragLeave={onDrag} onDrop={onDrag}>
        <Await loaded={schemas}>
          {(found) => (
            <>
              <input
                ref={chooser}
                type="file"
                aria-label="File"
                hidden
                onChange={({ target }) => {
                  take(target.files?.[0]);
                  target.value = "";
                }}
              />
              {!current ? (
                <div className="import-drop">
                  <Empty icon={FileUp} title="Drop a file here">
                    <p>
                      CSV, Excel (xlsx), JSON, XML, Parquet or fixed-width text, also in gzip, zstd or zip. You will see
                      how it reads before anything is loaded.
                    </p>
                    <Button variant="primary" onClick={() => chooser.current?.click()}>
                      Choose a file
                    </Button>
                  </Empty>
                </div>
              ) : current.stage.is === "loaded" ? (
                <Outcome draft={current} report={current.stage.report} />
              ) : (
                <Preparation draft={current} schemas={found.map(({ name }) => name)} />
              )}
            </>
          )}
        </Await>
      </div>
    </Page>
  );
}
