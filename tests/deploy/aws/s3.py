"""The template's bucket on moto, behind the checks that moto leaves out: signatures and IAM."""

import os
import subprocess
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import boto3
from botocore.auth import S3SigV4QueryAuth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from network import Response, free_port, send, serving, wait_for_server

from .template import FUNCTIONS, REGION, RESOURCES

BUCKET = "test-replies"
ACTIONS = {"GET": "s3:GetObject", "PUT": "s3:PutObject"}


def refusal(status, code, detail=""):
    return Response(status, {}, f"<Error><Code>{code}</Code>{detail}</Error>".encode())


class S3:
    """It takes only presigned requests. A function's access key is its name."""

    def __init__(self, moto):
        self.moto, self.url = moto, None
        self.uploads = []
        self.upload_failures = []
        """The replies that the next uploads get, in place of being stored."""

    def __call__(self, request):
        if request.method == "OPTIONS":
            return send(self.moto, request)
        path, _, query = request.target.partition("?")
        params = dict(parse_qsl(query))
        if "authorization" in request.headers:
            return refusal(400, "InvalidArgument")
        if "X-Amz-Signature" not in params or has_expired(params):
            return refusal(403, "AccessDenied")
        if params.pop("X-Amz-Signature") != self.signature(request, path, params):
            return refusal(403, "SignatureDoesNotMatch")
        function = FUNCTIONS[params["X-Amz-Credential"].split("/")[0]]
        is_granted = (ACTIONS.get(request.method), "ReplyBucket.Arn/*") in function.grants
        if not is_granted or not path.startswith(f"/{BUCKET}/"):
            return refusal(403, "AccessDenied")
        if request.method == "PUT":
            self.uploads.append(path)
            if self.upload_failures:
                return self.upload_failures.pop(0)
        return send(self.moto, request)

    def signature(self, request, path, params):
        """What botocore would sign this request with."""
        names = params["X-Amz-SignedHeaders"].split(";")
        headers = {name: request.headers.get(name, "") for name in names if name != "host"}
        unsigned = AWSRequest(request.method, f"{self.url}{path}", headers, params=params)
        unsigned.context["timestamp"] = params["X-Amz-Date"]
        signer = S3SigV4QueryAuth(Credentials("any", "test"), "s3", REGION)
        text = signer.string_to_sign(unsigned, signer.canonical_request(unsigned))
        return signer.signature(text, unsigned)


def has_expired(params):
    signed = datetime.strptime(params["X-Amz-Date"], "%Y%m%dT%H%M%S%z")
    return datetime.now(UTC) > signed + timedelta(seconds=int(params["X-Amz-Expires"]))


def create_bucket(endpoint):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    client = boto3.client("s3", endpoint_url=endpoint, region_name=REGION, **keys)
    client.create_bucket(Bucket=BUCKET)
    # CloudFormation and S3's own API name these two fields differently.
    renamed = {"ExposedHeaders": "ExposeHeaders", "MaxAge": "MaxAgeSeconds"}
    rules = RESOURCES["ReplyBucket"]["Properties"]["CorsConfiguration"]["CorsRules"]
    rules = [{renamed.get(name, name): value for name, value in rule.items()} for rule in rules]
    client.put_bucket_cors(Bucket=BUCKET, CORSConfiguration={"CORSRules": rules})


@contextmanager
def running_moto():
    port = free_port()
    command = ["moto_server", "--host", "127.0.0.1", "--port", str(port)]
    # Otherwise moto allows every origin, whatever the bucket's rules.
    environment = os.environ | {"MOTO_DISABLE_GLOBAL_CORS": "true"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for_server(url := f"http://127.0.0.1:{port}")
            create_bucket(url)
            yield url
        finally:
            process.kill()


@contextmanager
def guarded(moto):
    s3 = S3(moto)
    with serving(s3) as s3.url:
        yield s3
