"""dbt builds the project in `dbt_project`, and builds it again after its sources have changed."""

import json
import shutil

from dbt.cli.main import dbtRunner
from servers import HERE

CHANGES = """
    INSERT INTO shop.orders VALUES (4, 2, 500, '2024-02-20'), (5, 3, 1, '2024-03-01');
    UPDATE shop.customers SET town = 'Bergen' WHERE id = 1;
"""


def dbt(*arguments):
    """The outcome for each node. As a program, dbt would take seconds to start each time."""
    outcome = dbtRunner().invoke(list(arguments))
    assert outcome.exception is None
    return sorted(str(each.status) for each in getattr(outcome.result, "results", []))


def test_a_project(database, tmp_path, monkeypatch):
    project = shutil.copytree(HERE / "dbt_project", tmp_path / "project")
    monkeypatch.chdir(project)
    # That turns off its telemetry. It looks for a newer version only with `--version`.
    for name, value in (database.variables | {"DO_NOT_TRACK": "1"}).items():
        monkeypatch.setenv(name, value)

    assert dbt("seed") == ["success"] * 2
    assert dbt("run") == ["success"] * 5
    assert dbt("test") == ["pass"] * 5
    assert dbt("snapshot") == ["success"]
    assert database.lines("SELECT * FROM shop.spending ORDER BY 1") == ["Ann|2|14.75", "O'Neil, Bob|1|7.00"]

    database.psql("-c", CHANGES)
    assert dbt("run") == ["success"] * 5
    assert dbt("snapshot") == ["success"]
    months = ["2024-01-01|10.50|", "2024-02-01|511.25|3", "2024-03-01|1.00|1"]
    assert database.lines("SELECT * FROM shop.months ORDER BY 1") == months
    assert database.lines("SELECT amount FROM shop.latest ORDER BY name") == ["4.25", "500.00", "1.00"]
    assert database.lines("SELECT town FROM shop.towns ORDER BY 1") == ["Bergen", "Cork", ""]
    moves = "SELECT town, dbt_valid_to IS NULL FROM shop.moves WHERE id = 1 ORDER BY dbt_valid_from"
    assert database.lines(moves) == ["Oslo|f", "Bergen|t"]
    assert database.lines("SELECT has_table_privilege('visitor', 'shop.sales', 'SELECT')") == ["t"]
    assert dbt("test", "--select", "no_large_order") == ["fail"]
    assert database.lines("SELECT * FROM shop_dbt_test__audit.no_large_order") == ["4"]

    dbt("docs", "generate")
    nodes = json.loads((project / "target/catalog.json").read_text())["nodes"]
    kinds = [nodes[f"model.shop.{name}"]["metadata"]["type"] for name in ("sales", "spending", "towns")]
    assert kinds == ["VIEW", "BASE TABLE", "MATERIALIZED VIEW"]
    sales = nodes["model.shop.sales"]
    assert sales["metadata"]["comment"] == "Each order, with its customer's name"
    assert [(each["name"], each["type"], each["comment"]) for each in sales["columns"].values()] == [
        ("id", "integer", "The order's number"),
        ("name", "text", None),
        ("amount", "numeric(8,2)", None),
        ("month", "date", None),
    ]
