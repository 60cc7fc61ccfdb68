"""Matches one generated set with Splink on DuckDB in memory, by a model that is written for that set.

The arguments are the set's name, the number of threads, and one CSV file or two to link. It prints Splink's version,
the nanoseconds taken, its peak resident bytes, and then a line for each row with its id and cluster, or for each pair.
"""

import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import duckdb
import splink
import splink.comparison_level_library as level
import splink.comparison_library as compare
from splink.internals.comparison_creator import ComparisonCreator

MACROS = r"""
CREATE MACRO tidy(t) AS nullif(nullif(nullif(
    trim(regexp_replace(regexp_replace(lower(strip_accents(t)), '[''.]', '', 'g'), '[^a-z0-9]+', ' ', 'g')),
    ''), 'unknown'), 'n a');
CREATE MACRO digits(t) AS nullif(regexp_replace(t, '\D', '', 'g'), '');
CREATE MACRO words(t) AS list_sort(list_distinct(string_split(tidy(t), ' ')));
CREATE MACRO birthday(t) AS
    strftime(try_strptime(nullif(t, '1900-01-01'), ['%Y-%m-%d', '%m/%d/%Y', '%d %b %Y', '%Y%m%d']), '%Y-%m-%d');
CREATE MACRO telephone(t) AS nullif(right(digits(t), 7), '0000000');
CREATE MACRO zip(t) AS nullif(left(t, 5), '00000');
CREATE MACRO road(t) AS regexp_replace(regexp_replace(tidy(t), ' (apt|unit|suite|ste|near) .*| \d+$', ''),
    ' (st|street|av|ave|avenue|rd|road|dr|drive|ln|lane|ct|court|blvd|boulevard'
    || '|pl|place|cir|circle|way|[nsew]|north|south|east|west)\b',
    '', 'g');
CREATE MACRO firm(t) AS regexp_replace(regexp_replace(tidy(t), '^the | and\b| the$', '', 'g'),
    ' (inc|incorporated|llc|corp|corporation|co|company|ltd|limited|llp|gmbh|plc)$', '');
CREATE MACRO surnames(t) AS list_filter(words(t), lambda w: length(w) > 2 AND w <> 'and');
"""
# Splink takes the share of all pairs that match from the strict rules, given that they find this share of them.
RECALL = 0.7


@dataclass
class Model:
    cleaned: str
    comparisons: list[ComparisonCreator]
    blocks: list[str]
    """Each is a list of expressions that must be equal, with semicolons between."""
    strict: list[str]
    training: list[str]
    threshold: float
    """The best of ten from 0.1 to 0.99999, by the labels."""


def exact(column: str) -> ComparisonCreator:
    return compare.ExactMatch(column).configure(term_frequency_adjustments=True)


def edits(column: str, *most: int) -> ComparisonCreator:
    return compare.LevenshteinAtThresholds(column, list(most)).configure(term_frequency_adjustments=True)


def spelling(column: str) -> ComparisonCreator:
    return compare.JaroWinklerAtThresholds(column, [0.95, 0.88]).configure(term_frequency_adjustments=True)


def levels(column: str, *conditions: str) -> ComparisonCreator:
    tests = [level.CustomLevel(condition) for condition in conditions]
    return compare.CustomComparison([level.NullLevel(column), *tests, level.ElseLevel()], column)


def overlap(column: str, *shares: float) -> ComparisonCreator:
    """Of two lists of words, by Dice's coefficient."""
    shared = f"2 * len(list_intersect({column}_l, {column}_r)) / (len({column}_l) + len({column}_r))"
    return levels(column, *(f"{shared} >= {share}" for share in shares))


def home() -> ComparisonCreator:
    """One comparison for the whole address, since its parts agree or differ together."""
    near = "levenshtein(street_l, street_r) <= 2"
    conditions = ["street_l = street_r", near, "postcode_l = postcode_r", "city_l = city_r"]
    return levels("street", *conditions)


ADDRESS = "road(street) AS street, tidy(city) AS city, zip(postcode) AS postcode, telephone(phone) AS phone"
BIRTHDAY = compare.DateOfBirthComparison("born", input_is_string=True)
PEOPLE = Model(
    cleaned=f"""tidy(given) AS given, tidy(family) AS family, birthday(born) AS born, {ADDRESS},
        nullif(lower(email), 'none@none.com') AS email""",
    comparisons=[
        compare.NameComparison("given"),
        compare.NameComparison("family"),
        BIRTHDAY,
        home(),
        edits("email", 2),
        edits("phone", 1),
    ],
    blocks=["email", "phone", "born; family", "born; given", "street; postcode", "street; born", "given; family; city"],
    strict=["email; born", "given; family; born", "given; phone"],
    training=["given; family; born", "given; street"],
    threshold=0.9999,
)
MODELS = {
    "people": PEOPLE,
    "many-people": replace(PEOPLE, threshold=0.99999),
    "people-often-repeated": replace(PEOPLE, threshold=0.999),
    "people-few-columns": Model(
        cleaned=r"""split_part(tidy(regexp_replace(name, '(.*), (.*)', '\2 \1')), ' ', 1) AS given,
            split_part(tidy(regexp_replace(name, '(.*), (.*)', '\2 \1')), ' ', -1) AS family,
            array_to_string(words(name), ' ') AS whole, birthday(born) AS born, tidy(city) AS city""",
        comparisons=[compare.NameComparison("given"), compare.NameComparison("family"), BIRTHDAY, edits("city", 2)],
        blocks=["born", "family", "whole", "given; city"],
        strict=["whole; born", "whole; city"],
        training=["born", "whole"],
        threshold=0.99,
    ),
    "companies": Model(
        cleaned=rf"""firm(name) AS name, {ADDRESS}, digits(tax_number) AS tax_number,
            regexp_replace(website, '^(https?://)?(www\.)?|/.*$', '', 'g') AS website""",
        comparisons=[spelling("name"), home(), edits("phone", 1, 3), exact("website"), edits("tax_number", 2)],
        blocks=["left(name, 4)", "street", "phone", "website", "tax_number"],
        strict=["name; street", "name; phone"],
        training=["name; street", "tax_number; street", "name; phone"],
        threshold=0.95,
    ),
    "places": Model(
        cleaned="""firm(name) AS name, road(address) AS street, tidy(city) AS city, zip(postcode) AS postcode,
            telephone(phone) AS phone, tidy(category) AS category""",
        comparisons=[spelling("name"), home(), edits("phone", 1), exact("category")],
        blocks=["left(name, 4)", "street", "phone"],
        strict=["name; street", "name; phone"],
        training=["phone", "left(name, 8); street"],
        threshold=0.5,
    ),
    "products": Model(
        cleaned=r"""words(title) AS title, try_cast(price AS double) AS price,
            coalesce(firm(brand), tidy(nullif(regexp_extract(title, ' by (\w+)', 1), '')),
                split_part(tidy(title), ' ', 1)) AS brand,
            nullif(regexp_replace(regexp_extract(concat(title, ' ', description), '\b[A-Z]{2,3}[- ]?\d{3,4}'),
                '\W', '', 'g'), '') AS model,
            nullif(regexp_extract(lower(concat(title, ' ', description)),
                '\b(\d{1,3}) ?("|-in|inch|g|w|o)', 1), '') AS size,
            nullif(left(regexp_replace(regexp_extract(lower(title),
                '\b(black|blk|white|wht|silver|slv|gray|grey|blue|red|green|pink)\b'),
                '[aeiouyc]', '', 'g'), 3), '') AS colour""",
        comparisons=[
            overlap("title", 0.8, 0.6, 0.4),
            edits("brand", 2),
            edits("model", 1),
            exact("size"),
            exact("colour"),
            levels("price", "price_l = price_r", "abs(price_l - price_r) < 0.3 * price_l"),
        ],
        blocks=["brand", "model", "price"],
        strict=["model; size"],
        training=["model; colour", "title"],
        threshold=0.99999,
    ),
    "bibliographies": Model(
        cleaned="tidy(title) AS title, surnames(authors) AS authors, year",
        comparisons=[edits("title", 3, 18), overlap("authors", 0.8, 0.5, 0.2), exact("year")],
        blocks=["left(title, 12)", "right(title, 12); year", "authors"],
        strict=["title; year"],
        training=["title", "authors"],
        threshold=0.999,
    ),
    "citations": Model(
        cleaned=r"""words(title) AS title, tidy(title) AS heading, surnames(authors) AS authors, digits(year) AS year,
            nullif(regexp_extract(pages, '\d+'), '') AS page, words(venue) AS venue""",
        comparisons=[
            overlap("title", 1, 0.85, 0.7, 0.5),
            overlap("authors", 0.8, 0.5, 0.2),
            levels("year", "year_l = year_r", "abs(year_l::int - year_r::int) = 1"),
            exact("page"),
            overlap("venue", 0.7, 0.3),
        ],
        blocks=["left(heading, 12)", "right(heading, 12); year", "authors", "page"],
        strict=["title; year"],
        training=["page", "title"],
        threshold=0.95,
    ),
}


def rules(blocks: list[str]) -> list[str]:
    return [splink.block_on(*block.split("; ")).get_blocking_rule("duckdb").blocking_rule_sql for block in blocks]


def match(database: duckdb.DuckDBPyConnection, tables: list[str], model: Model) -> str:
    """Cleans, trains, predicts and clusters. Gives a query for the outcome, which is stored by then."""
    for table in tables:
        database.execute(f"CREATE TABLE clean_{table} AS SELECT id::int AS unique_id, {model.cleaned} FROM {table}")
    api = splink.DuckDBAPI(database)
    settings = splink.SettingsCreator(
        link_type="dedupe_only" if len(tables) == 1 else "link_only",
        comparisons=[*model.comparisons],
        blocking_rules_to_generate_predictions=[splink.block_on(*block.split("; ")) for block in model.blocks],
        retain_matching_columns=False,
    )
    inputs = [api.register(f"clean_{table}", dataset_display_name=table) for table in tables]
    linker = splink.Linker(inputs, settings, log_level="ERROR")
    linker.training.estimate_probability_two_random_records_match([*rules(model.strict)], RECALL)
    linker.training.estimate_u_using_random_sampling(seed=1)
    for rule in rules(model.training):
        linker.training.estimate_parameters_using_expectation_maximisation(rule, estimate_without_term_frequencies=True)
    pairs = linker.inference.predict(threshold_match_probability=model.threshold)
    if len(tables) > 1:
        return f"SELECT unique_id_l, unique_id_r FROM {pairs.physical_name}"
    clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, model.threshold)
    return f"SELECT unique_id, cluster_id FROM {clusters.physical_name}"


def main() -> None:
    name, threads, *files = sys.argv[1:]
    database = duckdb.connect(config={"autoinstall_known_extensions": False, "threads": threads})
    database.execute(f"SET enable_progress_bar = false; {MACROS}")
    tables = [f"side_{side}" for side in range(len(files))]
    for table, file in zip(tables, files, strict=True):
        database.execute(f"CREATE TABLE {table} AS FROM read_csv(?, all_varchar = true, quote = '\"')", [file])
    start = time.perf_counter_ns()
    outcome = match(database, tables, MODELS[name])
    taken = time.perf_counter_ns() - start
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    rows = database.execute(outcome).fetchall()
    print(splink.__version__, taken, peak, *(f"{first} {second}" for first, second in rows), sep="\n")


if __name__ == "__main__":
    main()
