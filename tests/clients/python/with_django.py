"""Django: its own applications' migrations forwards and back, bulk writes, and a foreign key checked at commit."""

from contextlib import suppress

import django
from django.conf import settings
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction

settings.configure(
    DATABASES={"default": {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres"}},
    INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth"],
)
django.setup()
call_command("migrate", verbosity=0)
users = django.apps.apps.get_model("auth", "User").objects

made = users.bulk_create(users.model(username=f"user{n}") for n in range(300))
for user in made:
    user.email = f"{user.username}@example.com"
users.bulk_update(made, ["email"])
assert sum(1 for _ in users.filter(email__istartswith="USER1").iterator(chunk_size=50)) == 111

with suppress(IntegrityError), transaction.atomic():
    made[0].groups.add(404)
assert not users.filter(groups__isnull=False).exists()

call_command("migrate", "auth", "zero", verbosity=0)
assert "auth_user" not in connection.introspection.table_names()
