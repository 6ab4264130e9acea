"""Which column of a log holds its users, items, groups, ratings and times.

`roles` gives the setting of each: a name, "auto" for one of the usual names, or None for none.
"""

import re
from collections.abc import Mapping

from morlrun.errors import UserError
from morlrun.readers.csv_layout import Layout, column_key
from morlrun.readers.files import Source

AUTO = "auto"
_USUAL_NAMES = {
    "user": ("user", "user_id", "customer", "customer_id", "reviewer_id", "visitor_id"),
    "item": ("item", "item_id", "movie_id", "product_id", "book_id", "asin", "isbn"),
    "group": ("group", "groups", "genre", "genres", "category", "categories", "class"),
    "rating": ("rating",),
    "timestamp": ("timestamp",),
}
# A column with such a name is probably the optional one, and must not be ignored in silence.
_LIKELY_NAMES = {"rating": r"rat(e|ing)|star|score", "timestamp": r"time|date|^ts$|[ _]at$"}
_ID_NAME = r"(?i:(^|[\W_])(id|index|no|nr|row)\b|^#$|^unnamed)|[a-z]I[dD]$"


def expected_names(roles: Mapping[str, str | None]) -> list[str]:
    named = ((role, name) for role, name in roles.items() if name)
    return [one for role, name in named for one in (name, *_USUAL_NAMES[role])]


def find_columns(source: Source, layout: Layout, roles: Mapping[str, str | None]) -> dict[str, str]:
    """The column of each role that is to be read. One that must exist is named even if absent."""
    columns = {}
    given = {column_key(name) for name in roles.values() if name}
    for role, name in roles.items():
        if name == AUTO:
            usual = (layout.find(one) for one in _USUAL_NAMES[role] if column_key(one) not in given)
            found = [own for own in usual if own]
            if len(found) > 1 and not layout.find(role):
                raise UserError(
                    f"{source} has both {found[0]!r} and {found[1]!r}; set {role}_column to one"
                )
            name = found[0] if found else role if role in ("user", "item") else None
        optional = name == role and role in _LIKELY_NAMES
        if name and (layout.find(name) or not optional):
            columns[role] = layout.find(name) or name
    return columns


def ask_about_unread(
    source: Source, layout: Layout, unread: list[str], absent: Mapping[str, str | None]
) -> None:
    """Refuse to do without ratings or times, unless told to, where a column may hold them."""
    likely = [
        (role, name)
        for role, pattern in _LIKELY_NAMES.items()
        for name in unread
        if absent.get(role) and re.search(pattern, name.casefold())
    ]
    if absent.get("rating") == AUTO:
        numeric = filter(layout.holds_numbers, unread)
        likely += [("rating", name) for name in numeric if not re.search(_ID_NAME, name)]
    if likely:
        role, name = likely[0]
        raise UserError(
            f"{source} has no column {role!r}, but has {name!r}; set {role}_column "
            "to that name to use it, or to null to do without"
        )


def notes_on_columns(columns: Mapping[str, str], unread: list[str]) -> list[str]:
    notes = [f"columns not read: {', '.join(map(repr, unread[:12]))}"] if unread else []
    if "rating" not in columns:
        notes.append("no ratings: every row counts as an acceptance")
    if "timestamp" not in columns:
        notes.append("no timestamps: the order of a user's rows is unknown")
    return notes
