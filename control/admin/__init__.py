"""The Django admin, for inspection. Importing a module registers its models."""

from django.contrib import admin

from control.admin import accounts, attempts, missions, operations, runs

__all__ = ["accounts", "attempts", "missions", "operations", "runs"]

admin.site.site_header = admin.site.site_title = "Pawl admin"
admin.site.enable_nav_sidebar = False  # the lists need the width
