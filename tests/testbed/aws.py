"""moto, and in front of it a proxy for each test, which gives the test an account of its own."""

import contextlib
import itertools
import json
from urllib.parse import parse_qsl
from xml.sax.saxutils import escape

import boto3

from testbed.processes import accepts, free_port, server, tool
from testbed.proxy import Call, Proxy, Reply

REGION = "us-east-1"
ACCESS_KEY = "AKIATESTBEDACCESSKEY"
SECRET_KEY = "testbed-secret-access-key"

_accounts = itertools.count(100000000001)
_session = boto3.Session(ACCESS_KEY, SECRET_KEY, region_name=REGION)


@contextlib.contextmanager
def moto(folder):
    """Runs moto, and yields its port."""
    port = free_port()
    command = [tool("moto_server"), "--host", "127.0.0.1", "--port", str(port)]
    with server(command, folder, lambda: accepts(port), {"MOTO_EC2_LOAD_DEFAULT_AMIS": "false"}):
        yield port


class AwsCall(Call):
    @property
    def is_json(self):
        return "x-amz-target" in self.headers

    @property
    def is_query(self):
        return "x-www-form-urlencoded" in self.headers.get("content-type", "")

    @property
    def params(self):
        """The request's JSON, or the flat fields of its form."""
        if self.is_json:
            return json.loads(self.body)
        return dict(parse_qsl(self.body.decode(), keep_blank_values=True)) if self.is_query else {}

    @property
    def action(self):
        """The API's name for the call. For S3, the method and path."""
        if self.is_json:
            return self.headers["x-amz-target"].rpartition(".")[2]
        return self.params.get("Action") or super().action


def json_reply(data, status=200):
    return Reply(status, json.dumps(data).encode(), {"content-type": "application/x-amz-json-1.1"})


def error_reply(call, code, message, status=400):
    """Returns an API error in the protocol that the call speaks."""
    if call.is_json:
        return json_reply({"__type": code, "message": message}, status)
    error = f"<Error><Code>{code}</Code><Message>{escape(message)}</Message></Error>"
    if "/ec2/" in call.headers.get("authorization", ""):
        error = f"<Response><Errors>{error}</Errors></Response>"
    elif call.is_query:
        error = f"<ErrorResponse>{error}</ErrorResponse>"
    return Reply(status, error.encode(), {"content-type": "text/xml"})


class Aws(Proxy):
    call_type = AwsCall

    def __init__(self, moto_port):
        super().__init__(moto_port)
        self.account = str(next(_accounts))

    @property
    def options(self):
        """Connection options for a module."""
        return {"endpoint_url": self.url, "region": REGION, "access_key": ACCESS_KEY, "secret_key": SECRET_KEY}

    @property
    def env(self):
        """The same as environment variables."""
        return {
            "AWS_URL": self.url,
            "AWS_REGION": REGION,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        }

    def client(self, service):
        """Returns a boto3 client whose calls pass through this proxy too."""
        return _session.client(service, endpoint_url=self.url)

    def upstream(self, call):
        call.headers["x-moto-account-id"] = self.account
        return super().upstream(call)

    def denied(self, call, _forward=None):
        code = "AccessDeniedException" if call.is_json else "AccessDenied"
        return error_reply(call, code, f"User is not authorized to perform {call.action}", 400 if call.is_json else 403)

    def throttled(self, call, _forward=None):
        return error_reply(call, "ThrottlingException" if call.is_json else "Throttling", "Rate exceeded")

    def broken(self, call, _forward=None):
        return error_reply(call, "ServerException" if call.is_json else "InternalFailure", "Internal error", 500)
