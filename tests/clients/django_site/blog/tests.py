"""Run by Django, in a database that it makes and drops."""

import datetime as dt
from decimal import Decimal

from django.contrib.auth import authenticate
from django.contrib.auth.models import Group, Permission, User
from django.contrib.postgres.aggregates import ArrayAgg, StringAgg
from django.contrib.sessions.backends.db import SessionStore
from django.db import IntegrityError, connection, transaction
from django.db.models import Avg, Count, Exists, F, OuterRef, Q, Subquery, Sum, Window
from django.db.models.functions import Rank, TruncMonth
from django.test import TestCase, TransactionTestCase

from .models import Comment, Post, Tag

NEW_YEAR = dt.datetime(2023, 12, 31, 23, 30, tzinfo=dt.UTC)


def slugs(posts):
    return list(posts.values_list("slug", flat=True))


class Queries(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.ann = User.objects.create_user("ann", password="secret")
        cls.first = cls.ann.posts.create(
            title="Første 100%",
            slug="first",
            views=10,
            published=NEW_YEAR,
            reading_time=dt.timedelta(minutes=3),
            price=Decimal("1.25"),
            details={"cover": {"colour": "red"}, "parts": [1, 2]},
            languages=["no", "en"],
        )
        cls.second = cls.ann.posts.create(title="Second", slug="second", views=30)
        cls.first.tags.add(*Tag.objects.bulk_create([Tag(name="news"), Tag(name="art")]))
        cls.first.comments.create(text="Good", score=4, sender="192.0.2.1", picture=b"\0\xff")
        cls.first.comments.create(text="Bad", score=1)

    def test_lookups(self):
        for condition in (
            Q(title__icontains="FØRSTE 100%"),
            Q(title__regex=r"\d{3}"),
            Q(published__year=2024, published__month=1, published__week_day=2, published__hour=0),
            Q(published__date=dt.date(2024, 1, 1)),
            Q(published__lt=NEW_YEAR + F("reading_time")),
            Q(price__range=(1, 2), slug_length=5),
            Q(details__cover__colour="red", details__parts__1__gt=1),
            Q(details__contains={"parts": [2]}, details__has_any_keys=["cover", "back"]),
            Q(languages__overlap=["en", "fr"], languages__len=2, languages__0="no"),
            Q(tags__name__in=["art"], comments__sender="192.0.2.1"),
            Exists(Comment.objects.filter(post=OuterRef("pk"))),
        ):
            with self.subTest(condition):
                self.assertEqual(slugs(Post.objects.filter(condition)), ["first"])
                self.assertEqual(slugs(Post.objects.exclude(condition).filter(views=10)), [])

    def test_aggregates(self):
        best = Comment.objects.filter(post=OuterRef("pk")).order_by("-score").values("text")[:1]
        posts = Post.objects.annotate(
            good=Count("comments", filter=Q(comments__score__gt=2)),
            mean=Avg("comments__score", default=0),
            best=Subquery(best),
            place=Window(Rank(), order_by="-views"),
        )
        rows = posts.order_by("slug").values_list("good", "mean", "best", "place")
        self.assertEqual(list(rows), [(1, 2.5, "Good", 2), (0, 0, None, 1)])
        tags = Tag.objects.aggregate(a=ArrayAgg("name", order_by="name"), s=StringAgg("name", "+", order_by="-name"))
        self.assertEqual(tags, {"a": ["art", "news"], "s": "news+art"})
        months = Post.objects.values(month=TruncMonth("published")).annotate(total=Sum("views")).order_by("month")
        self.assertEqual((months[0]["month"].isoformat(), months[0]["total"]), ("2024-01-01T00:00:00+01:00", 10))
        self.assertEqual(slugs(Post.objects.order_by("author", "-views").distinct("author")), ["second"])
        self.assertEqual(Post.objects.filter(views=10).union(Post.objects.all()).count(), 2)

    def test_related_rows(self):
        with self.assertNumQueries(2):
            post = Post.objects.select_related("author").prefetch_related("comments").get(slug="first")
            self.assertEqual(post.author.username, "ann")
            self.assertEqual({each.picture for each in post.comments.all()}, {b"\0\xff", None})
        self.assertEqual(self.first.delete(), (5, {"blog.Comment": 2, "blog.Post_tags": 2, "blog.Post": 1}))

    def test_bulk_changes(self):
        posts = Post.objects.bulk_create(Post(title=f"t{n}", slug=f"s{n}") for n in range(200))
        for number, post in enumerate(posts):
            post.views = number
        Post.objects.bulk_update(posts, ["views"])
        again = [Post(title="again", slug="s1")]
        Post.objects.bulk_create(again, update_conflicts=True, unique_fields=["slug"], update_fields=["title"])
        self.assertEqual(again[0].pk, posts[1].pk)
        self.assertEqual(Post.objects.filter(author=None).update(views=F("views") * 2), 200)
        self.assertEqual(sum(post.views for post in Post.objects.iterator(chunk_size=64)), 39840)

    def test_constraints(self):
        for fields in ({"title": "SECOND"}, {"price": -1}, {"views": -1}, {"author_id": 999}):
            with self.subTest(fields), self.assertRaises(IntegrityError), transaction.atomic():
                Post.objects.filter(slug="first").update(**fields)
                connection.check_constraints()

    def test_users_and_sessions(self):
        editors = Group.objects.create(name="editors")
        editors.permissions.add(Permission.objects.get(codename="change_post"))
        self.ann.groups.add(editors)
        self.assertEqual(authenticate(username="ann", password="secret").get_all_permissions(), {"blog.change_post"})
        session = SessionStore()
        session["user"] = "ann"
        session.save()
        self.assertEqual(SessionStore(session.session_key)["user"], "ann")

    def test_explain(self):
        self.assertIn("blog_post", Post.objects.filter(views=1).explain(analyze=True))


class Commits(TransactionTestCase):
    reset_sequences = True

    def test_locking(self):
        self.assertEqual(Tag.objects.get_or_create(name="news")[0].pk, 1)
        with transaction.atomic():
            tag = Tag.objects.select_for_update(nowait=True, of=["self"]).get()
            Tag.objects.update_or_create(pk=tag.pk, defaults={"name": "olds"})
        self.assertEqual([tag.name for tag in Tag.objects.iterator()], ["olds"])

    def test_a_foreign_key_is_checked_at_the_commit(self):
        with self.assertRaises(IntegrityError), transaction.atomic():
            Comment.objects.create(post_id=1)
            self.assertEqual(Comment.objects.count(), 1)
        self.assertEqual(Comment.objects.count(), 0)
