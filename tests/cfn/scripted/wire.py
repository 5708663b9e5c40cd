"""The query protocol: flat form fields in, XML out."""

import datetime
from xml.sax.saxutils import escape

from testbed.proxy import Reply


class Refusal(Exception):
    def __init__(self, message, code="ValidationError", status=400):
        super().__init__(message)
        self.message, self.code, self.status = message, code, status


def unflatten(fields):
    """Turns Tags.member.1.Key into lists of mappings. An empty list arrives as an empty field."""
    request = {}
    for path, value in fields.items():
        name, _, rest = path.partition(".member.")
        if not rest:
            request[name] = [] if value == "" and name in ("Tags", "NotificationARNs", "Parameters") else value
            continue
        position, _, key = rest.partition(".")
        items = request.setdefault(name, [])
        items.extend({} for _ in range(int(position) - len(items)))
        items[int(position) - 1] = items[int(position) - 1] | {key: value} if key else value
    return request


def xml_reply(action, result):
    body = f"<{action}Response><{action}Result>{_xml(result or {})}</{action}Result></{action}Response>"
    return Reply(200, body.encode(), {"content-type": "text/xml"})


def _xml(value):
    if isinstance(value, dict):
        return "".join(f"<{key}>{_xml(item)}</{key}>" for key, item in value.items() if item is not None)
    if isinstance(value, list):
        return "".join(f"<member>{_xml(item)}</member>" for item in value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.datetime):
        return value.isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return escape(str(value))
