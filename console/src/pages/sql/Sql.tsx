import { Page } from "../../components/layout";

export default function Sql() {
  return <Page title="Sql">{null}</Page>;
}
