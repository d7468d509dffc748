"""Django's settings for tests: never the PAWL_HOME of whoever runs them."""

import atexit
import os
import shutil
import tempfile

os.environ["PAWL_HOME"] = tempfile.mkdtemp(prefix="pawl-tests-")
atexit.register(shutil.rmtree, os.environ["PAWL_HOME"], ignore_errors=True)
os.environ["PAWL_DATABASE_URL"] = os.environ.get("PAWL_TEST_DATABASE_URL", "")

from control.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # the real one is slow on purpose
