import { href } from "../shell/route";
import { catalogRoute, iconOf, labelOf, type Named } from "./objects";
import "./objects.css";

/** An object's icon and name. It leads to the object's page in the catalog, unless it is given a route. */
export function ObjectLink({ object, route = catalogRoute(object) }: { object: Named; route?: string[] }) {
  const Icon = iconOf(object.kind);
  return (
    <a
      className="object-link"
      href={href(...route)}
      title={`${object.kind} ${labelOf(object)}`}
      onClick={(event) => event.stopPropagation()}
    >
      <Icon size={14} />
      <span className="clip">{labelOf(object)}</span>
    </a>
  );
}
