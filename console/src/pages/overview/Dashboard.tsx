/** The pinned results, or else the database's live views. */

import { Activity, Pin as PinIcon, PinOff, Settings2 } from "lucide-react";
import { useState } from "react";
import { usePolled } from "../../api/polling";
import { loadRelations, type Relation } from "../../api/relations";
import { query } from "../../api/sql";
import { Code } from "../../components/Code";
import { Button, Field, IconButton } from "../../components/controls";
import { Dialog } from "../../components/Dialog";
import { Await, Empty } from "../../components/states";
import { Tabs } from "../../components/Tabs";
import { toast } from "../../components/Toasts";
import type { Display } from "../../results/display";
import { usePins, type Pin } from "../../results/pins";
import { href } from "../../shell/route";
import type { Worker } from "./samples";
import { MOST_SUGGESTED, suggestions } from "./suggestions";
import { Tile } from "./Tile";

async function load(signal: AbortSignal) {
  const [relations, sizes] = await Promise.all([
    loadRelations(signal),
    query<{ schema: string; name: string; rows: number | null }>(
      "SELECT schema, name, rows FROM sys.live_views",
      [],
      signal,
    ),
  ]);
  const views = relations.filter(({ kind }) => kind === "live view");
  const rows = (view: Relation) =>
    sizes.find(({ schema, name }) => schema === view.schema && name === view.name)?.rows ?? 0;
  return { relations, viewCount: views.length, suggested: suggestions(views, rows) };
}

export function Dashboard({ workers }: { workers: readonly Worker[] }) {
  const { pins, add, change } = usePins();
  const [tab, setTab] = useState(pins.length > 0 ? "pinned" : "views");
  const [edited, setEdited] = useState<number>();
  const [displays, setDisplays] = useState(new Map<string, Display>());
  // The catalog is read again when a live view comes or goes.
  const loaded = usePolled(
    JSON.stringify(workers.filter(({ kind }) => kind === "live view").map(({ schema, name }) => [schema, name])),
    load,
  );
  const viewCount = loaded.data?.viewCount;
  const editedPin = pins.find(({ id }) => id === edited);
  const tabs = [
    { id: "pinned", label: "Pinned", count: pins.length },
    { id: "views", label: "Live views", count: viewCount },
  ];
  return (
    <section className="stack dashboard" aria-label="Dashboard">
      <div className="row">
        <h2>Dashboard</h2>
        <Tabs label="Dashboard" tabs={tabs} current={tab} onChange={setTab} />
        {tab === "views" && viewCount !== undefined && viewCount > MOST_SUGGESTED && (
          <span className="clip muted small">The first {MOST_SUGGESTED}</span>
        )}
      </div>
      <Await loaded={loaded}>
        {({ relations, suggested }) => (
          <div className="tiles">
            {tab === "pinned"
              ? pins.map((pin) => (
                  <Tile
                    key={pin.id}
                    pin={pin}
                    relations={relations}
                    onDisplay={(display) => change({ ...pin, display })}
                    actions={<IconButton icon={Settings2} label="Settings" onClick={() => setEdited(pin.id)} />}
                  />
                ))
              : suggested.map((suggestion) => {
                  const pin = { ...suggestion, display: displays.get(suggestion.title) ?? suggestion.display };
                  const keep = () => {
                    add(pin);
                    toast("Pinned");
                  };
                  return (
                    <Tile
                      key={pin.title}
                      pin={pin}
                      relations={relations}
                      onDisplay={(display) => setDisplays(new Map(displays).set(pin.title, display))}
                      actions={<IconButton icon={PinIcon} label="Pin" onClick={keep} />}
                    />
                  );
                })}
            {(tab === "pinned" ? pins : suggested).length === 0 && (
              <div className="panel">
                {tab === "pinned" ? (
                  <Empty icon={PinIcon} title="Nothing is pinned">
                    <p>
                      Run a query on the <a href={href("sql")}>SQL page</a>, and pin its grid, chart or map.
                    </p>
                  </Empty>
                ) : (
                  <Empty icon={Activity} title="No live views yet">
                    <p>
                      A live view keeps a query's result current, and shows here as it changes. Make one on the{" "}
                      <a href={href("sql")}>SQL page</a>:
                    </p>
                    <Code
                      sql={"CREATE LIVE VIEW totals AS\n  SELECT region, sum(amount)\n  FROM sales GROUP BY region;"}
                    />
                  </Empty>
                )}
              </div>
            )}
          </div>
        )}
      </Await>
      {editedPin && <Settings pin={editedPin} onClose={() => setEdited(undefined)} />}
    </section>
  );
}

/** Each change takes effect at once. */
function Settings({ pin, onClose }: { pin: Pin; onClose: () => void }) {
  const { pins, change, move, remove } = usePins();
  const actions = (
    <>
      <Button
        variant="danger"
        icon={PinOff}
        onClick={() => {
          remove(pin);
          onClose();
        }}
      >
        Unpin
      </Button>
      <span className="grow" />
      <Button variant="primary" onClick={onClose}>
        Done
      </Button>
    </>
  );
  return (
    <Dialog title="Pinned result" onClose={onClose} actions={actions}>
      <Field label="Title">
        <input value={pin.title} onChange={(event) => change({ ...pin, title: event.target.value })} />
      </Field>
      <Field label="Place">
        <select value={pins.indexOf(pin)} onChange={(event) => move(pin, Number(event.target.value))}>
          {pins.map((_, index) => (
            <option key={index} value={index}>
              {index + 1} of {pins.length}
            </option>
          ))}
        </select>
      </Field>
      <label className="row">
        <input
          type="checkbox"
          checked={pin.isWide ?? false}
          onChange={(event) => change({ ...pin, isWide: event.target.checked })}
        />
        As wide as the page
      </label>
      <Code sql={pin.sql} />
    </Dialog>
  );
}
