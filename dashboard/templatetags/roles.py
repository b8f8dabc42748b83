"""Lets a template leave out the controls that its user cannot use."""

from django import template

from dashboard import access

register = template.Library()
register.filter(access.editable_projects)
