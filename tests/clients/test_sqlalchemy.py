"""SQLAlchemy's ORM runs a shop, and its reflection reads the library as it does on PostgreSQL."""

import datetime as dt
import enum
import uuid
from decimal import Decimal

import pytest
import sqlalchemy as sa
from servers import HERE
from sqlalchemy import orm
from sqlalchemy.dialects import postgresql as pg


class Status(enum.Enum):
    open = 1
    paid = 2


class Base(orm.DeclarativeBase):
    pass


class Customer(Base):
    __tablename__ = "customers"
    __table_args__ = ({"comment": "People who buy"},)
    id = orm.mapped_column(sa.Integer, primary_key=True)
    name = orm.mapped_column(sa.String(40), nullable=False, unique=True)
    token = orm.mapped_column(sa.Uuid, server_default=sa.func.gen_random_uuid())
    tags = orm.mapped_column(pg.ARRAY(sa.Text), server_default="{}")
    profile = orm.mapped_column(pg.JSONB)
    orders = orm.relationship("Order", back_populates="customer", order_by="Order.id", cascade="all, delete-orphan")


class Order(Base):
    __tablename__ = "orders"
    __table_args__ = (sa.CheckConstraint("net > 0"), sa.Index("unpaid", "placed", postgresql_where="status = 'open'"))
    id = orm.mapped_column(sa.BigInteger, sa.Identity(), primary_key=True)
    customer_id = orm.mapped_column(sa.ForeignKey("customers.id", ondelete="CASCADE"), nullable=False)
    status = orm.mapped_column(sa.Enum(Status), default=Status.open)
    net = orm.mapped_column(sa.Numeric(8, 2))
    gross = orm.mapped_column(sa.Numeric(8, 2), sa.Computed("net * 1.2", persisted=True))
    placed = orm.mapped_column(sa.DateTime(timezone=True), server_default=sa.func.now())
    delay = orm.mapped_column(sa.Interval)
    customer = orm.relationship(Customer, back_populates="orders")


def engine_of(database, driver="psycopg"):
    return sa.create_engine(database.url.replace("postgresql", f"postgresql+{driver}", 1))


@pytest.fixture(params=["psycopg", "psycopg2"])
def session(request, database):
    engine = engine_of(database, request.param)
    for _ in range(2):
        Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        orders = [Order(net=10, status=Status.paid), Order(net=Decimal("2.5"), delay=dt.timedelta(hours=36))]
        ann = Customer(name="ann", tags=["new", "vip"], profile={"town": "Oslo", "age": 40}, orders=orders)
        session.add_all([ann, Customer(name="bob", orders=[Order(net=7)]), Customer(name="cy")])
        session.commit()
        yield session
    Base.metadata.drop_all(engine)
    assert (sa.inspect(engine).get_table_names(), sa.inspect(engine).get_enums()) == ([], [])
    engine.dispose()


def test_queries(session):
    for loader in (orm.joinedload, orm.selectinload, orm.subqueryload):
        session.expunge_all()
        first = session.scalars(sa.select(Customer).options(loader(Customer.orders)).order_by(Customer.id).limit(2))
        assert [[order.gross for order in each.orders] for each in first.unique()] == [[12, 3], [Decimal("8.4")]]
    for condition in (
        Customer.tags.contains(["vip"]),
        Customer.profile["town"].astext == "Oslo",
        Customer.profile["age"].as_integer() > 30,
        Customer.profile.has_key("age"),
        Customer.name.ilike("A%"),
        Customer.name.regexp_match("n+$"),
        Customer.orders.any(Order.status == Status.paid),
        Customer.orders.any(Order.placed + Order.delay > sa.func.now()),
    ):
        assert session.scalars(sa.select(Customer.name).where(condition)).all() == ["ann"]
    total = sa.func.sum(Order.net)
    spent = sa.select(Order.customer_id, total.label("total"), sa.func.rank().over(order_by=total.desc()).label("rank"))
    spent = spent.group_by(Order.customer_id).cte()
    ranking = sa.select(Customer.name, spent.c.total, spent.c.rank).outerjoin(spent).order_by(Customer.name)
    assert session.execute(ranking).all() == [("ann", 12.5, 1), ("bob", 7, 2), ("cy", None, None)]


def test_changes(session):
    bob = session.scalars(sa.select(Customer).filter_by(name="bob").with_for_update(skip_locked=True)).one()
    assert isinstance(bob.token, uuid.UUID)
    with pytest.raises(sa.exc.IntegrityError), session.begin_nested():
        bob.orders.append(Order(net=-1))
    insert = sa.insert(Order).returning(Order.net, sort_by_parameter_order=True)
    nets = list(range(1, 1201))
    assert session.scalars(insert, [{"customer_id": bob.id, "net": net} for net in nets]).all() == nets
    upsert = pg.insert(Customer).values([{"name": "bob", "tags": ["back"]}, {"name": "di", "tags": []}])
    session.execute(upsert.on_conflict_do_update(index_elements=["name"], set_={"tags": upsert.excluded.tags}))
    session.execute(sa.update(Order).where(Order.customer_id == Customer.id, Customer.name == "bob").values(net=1))
    session.delete(session.get(Customer, 1))
    session.commit()
    assert bob.tags == ["back"]
    assert list(session.scalars(sa.select(Order.net).execution_options(yield_per=500))) == [1] * 1201


def reflection(database):
    database.psql("-f", HERE / "library.sql")
    engine = engine_of(database)
    inspector, metadata, found = sa.inspect(engine), sa.MetaData(), {}
    for subject in ("table_names", "view_names", "materialized_view_names", "sequence_names"):
        found[subject] = sorted(getattr(inspector, f"get_{subject}")())
    for subject in (
        *("columns", "pk_constraint", "foreign_keys", "indexes"),
        *("unique_constraints", "check_constraints", "table_comment", "table_options"),
    ):
        for (_, name), each in getattr(inspector, f"get_multi_{subject}")(kind=sa.engine.ObjectKind.ANY).items():
            found[subject, name] = repr(each)
    found["types"] = inspector.get_enums(), inspector.get_domains()
    found["view"] = inspector.get_view_definition("lent")
    found["archive"] = "archive" in inspector.get_schema_names(), inspector.has_table("books", "archive")
    metadata.reflect(engine, only=["loans"])
    found["referred"] = sorted(metadata.tables)
    with engine.connect() as connection:
        found["rows"] = connection.execute(metadata.tables["books"].select().order_by("id").limit(1)).all()
    engine.dispose()
    return found


@pytest.mark.filterwarnings("ignore:Did not recognize type 'address'", "ignore:Can't validate argument")
def test_reflection(database, postgres):
    with postgres.another(database.name) as reference:
        assert reflection(database) == reflection(reference)
