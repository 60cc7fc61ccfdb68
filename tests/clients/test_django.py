"""Django manages the blog in `django_site`."""

import shutil
import sys

import pytest
from servers import HERE

ROWS = """
    INSERT INTO blog_tag (name) VALUES ('news');
    INSERT INTO blog_post (title, slug, views) VALUES ('Hello', 'hello', '42');
    INSERT INTO blog_post_tags (post_id, tag_id) VALUES (1, 1);
"""


@pytest.fixture(scope="module")
def site(server, tmp_path_factory):
    """A copy of the site, with a migration to its first models and another to its present ones."""
    folder = shutil.copytree(HERE / "django_site", tmp_path_factory.mktemp("django") / "site")
    for models in ("first_models.py", "blog/models.py"):
        shutil.copy(HERE / "django_site" / models, folder / "blog/models.py")
        manage(server, folder, "makemigrations", "blog", "--no-input")
    return folder


def manage(database, site, *arguments):
    return database.run(sys.executable, "-m", "django", *arguments, "--settings=settings", folder=site)


def test_migrations_go_forwards_and_back(database, site):
    manage(database, site, "migrate", "blog", "0001")
    database.psql("-c", ROWS)
    manage(database, site, "migrate")
    assert database.lines("SELECT title, views + 1, slug_length, details FROM blog_post") == ["Hello|43|5|{}"]
    manage(database, site, "dumpdata", "blog", "--output=blog.json")
    manage(database, site, "flush", "--no-input")
    assert "Installed 2 object(s)" in manage(database, site, "loaddata", "blog.json")
    assert database.lines("INSERT INTO blog_tag (name) VALUES ('art') RETURNING id") == ["2"]
    manage(database, site, "migrate", "blog", "0001")
    assert database.lines("SELECT views || '!', draft FROM blog_post") == ["42!|"]
    for app in ("contenttypes", "auth", "sessions"):
        manage(database, site, "migrate", app, "zero")
    assert database.lines("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") == ["django_migrations"]


def test_inspectdb(database, postgres, site):
    def models(each):
        manage(each, site, "migrate")
        each.psql("-f", HERE / "library.sql")
        return manage(each, site, "inspectdb", "--include-views")

    with postgres.another(database.name) as reference:
        assert models(database) == models(reference)


def test_the_sites_own_tests(database, site):
    assert "Ran 9 tests" in manage(database, site, "test", "--no-input")
