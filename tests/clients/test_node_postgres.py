"""Runs the tests in `node`, with the packages that NODE_PATH names."""

from servers import HERE


def test_an_application(database):
    assert "# pass 8\n" in database.run("node", "--test-reporter=tap", HERE / "node/tasks.js")
