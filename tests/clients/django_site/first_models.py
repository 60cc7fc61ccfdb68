"""The blog's models as they once were, so that there is something to migrate from."""

from django.conf import settings
from django.db import models


class Tag(models.Model):
    id = models.AutoField(primary_key=True)
    name = models.CharField(max_length=10)


class Post(models.Model):
    author = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, null=True)
    title = models.CharField(max_length=50, db_index=True)
    slug = models.SlugField()
    views = models.CharField(max_length=10, default="0")
    draft = models.BooleanField(null=True)
    tags = models.ManyToManyField(Tag)

    class Meta:
        unique_together = (("author", "title"),)
