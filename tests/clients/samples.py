"""The schema and the values that the Python drivers' tests share."""

import datetime as dt
import uuid
from decimal import Decimal
from ipaddress import ip_interface, ip_network

LEDGER = """
    CREATE TABLE accounts (
        id serial PRIMARY KEY,
        owner varchar(20) NOT NULL UNIQUE,
        balance numeric(10, 2) NOT NULL DEFAULT 0 CONSTRAINT covered CHECK (balance >= 0)
    );
    CREATE TABLE entries (account int REFERENCES accounts, cents bigint, memo text);
    INSERT INTO accounts (owner, balance) VALUES ('ann', 100), ('bob', 0);
"""

SCALARS = [
    ("boolean", True),
    ("smallint", -(2**15)),
    ("integer", 2**31 - 1),
    ("bigint", -(2**63)),
    ("real", 1.5),
    ("double precision", float("-inf")),
    ("numeric", Decimal("-123456789012345678901234567890.0012")),
    ("text", "Zoë \U0001f600 'a', \"b\" \\"),
    ("varchar(5)", ""),
    ("char(2)", "ab"),
    ("name", "NULL"),
    ("bytea", bytes(range(256))),
    ("date", dt.date(1, 1, 1)),
    ("time", dt.time(23, 59, 59, 999999)),
    ("timetz", dt.time(1, 2, 3, tzinfo=dt.timezone(dt.timedelta(hours=-9, minutes=-30)))),
    ("timestamp", dt.datetime.fromisoformat("1999-12-31 23:59:59.000005")),
    ("timestamptz", dt.datetime(2024, 3, 10, 7, tzinfo=dt.UTC)),
    ("interval", dt.timedelta(days=-3, microseconds=7)),
    ("uuid", uuid.UUID(int=2**100 + 1)),
    ("inet", ip_interface("192.0.2.7/24")),
    ("cidr", ip_network("2001:db8::/32")),
]
VALUES = SCALARS + [(f"{kind}[]", [value, None]) for kind, value in SCALARS] + [("integer[]", [[1, 2], [3, 4]])]
