import uuid

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Length, Lower, Now


class Tag(models.Model):
    name = models.CharField(max_length=30, unique=True)


class Post(models.Model):
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="posts")
    title = models.TextField(db_comment="Shown in lists")
    slug = models.SlugField(unique=True)
    views = models.PositiveIntegerField(default=0)
    tags = models.ManyToManyField(Tag)
    published = models.DateTimeField(db_default=Now())
    reading_time = models.DurationField(null=True)
    price = models.DecimalField(max_digits=6, decimal_places=2, default=0)
    details = models.JSONField(default=dict)
    languages = ArrayField(models.CharField(max_length=2), default=list)
    slug_length = models.GeneratedField(expression=Length("slug"), output_field=models.IntegerField(), db_persist=True)

    class Meta:
        db_table_comment = "What authors write"
        indexes = (models.Index(fields=["-published"], name="latest", condition=models.Q(views__gt=0)),)
        constraints = (
            models.CheckConstraint(condition=models.Q(price__gte=0), name="not_negative"),
            models.UniqueConstraint(Lower("title"), "author", name="one_title"),
        )


class Comment(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    post = models.ForeignKey(Post, models.CASCADE, related_name="comments")
    text = models.TextField()
    score = models.FloatField(default=0)
    sender = models.GenericIPAddressField(null=True)
    picture = models.BinaryField(null=True)
