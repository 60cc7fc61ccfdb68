import { Page } from "../../components/layout";

export default function Overview() {
  return <Page title="Overview">{null}</Page>;
}
