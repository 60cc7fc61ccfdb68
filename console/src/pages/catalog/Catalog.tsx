/** Every object: a list to search, and beside it the one that the route names. */

import { SearchX } from "lucide-react";
import { Page } from "../../components/layout";
import { Await, Empty } from "../../components/states";
import { byKind, catalogRoute, useObjects, type DatabaseObject } from "../../objects/objects";
import "../../objects/objects.css";
import { href } from "../../shell/route";
import "./catalog.css";
import { Home } from "./Home";
import { ObjectList } from "./ObjectList";
import { ObjectPage } from "./ObjectPage";

/** The route is `schema/name/kind/tab/column`, and may end after any part. */
export default function Catalog({ path }: { path: string[] }) {
  const loaded = useObjects();
  return (
    <Page title="Catalog" fill>
      <div className="catalog">
        <Await loaded={loaded}>
          {(objects) => {
            const object = find(objects, path);
            // A narrow screen has room for one pane, and an empty list would not say what to do.
            const showsMain = path.length > 0 || objects.every(({ kind }) => kind === "schema");
            return (
              <div className={`catalog-panes ${showsMain ? "shows-main" : ""}`}>
                <ObjectList objects={objects} current={object} />
                <div className="catalog-main">
                  {path.length === 0 ? (
                    <Home objects={objects} />
                  ) : object ? (
                    <ObjectPage key={object.oid} object={object} objects={objects} tab={path[3]} column={path[4]} />
                  ) : (
                    <Empty icon={SearchX} title="There is no such object">
                      <p>It may have been dropped or renamed, or your role may have no right to it.</p>
                      <a href={href("catalog")}>Show all objects</a>
                    </Empty>
                  )}
                </div>
              </div>
            );
          }}
        </Await>
      </div>
    </Page>
  );
}

function find(objects: DatabaseObject[], [schema, name, kind]: string[]): DatabaseObject | undefined {
  if (name === undefined) return objects.find((object) => object.kind === "schema" && object.name === schema);
  const named = objects.filter((object) => object.schema === schema && object.name === name).sort(byKind);
  return named.find((object) => kind === undefined || catalogRoute(object)[3] === kind);
}
