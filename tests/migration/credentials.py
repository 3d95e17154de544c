"""The two files that Google's usual credentials are kept in."""

import json
from contextlib import contextmanager

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

from network import Response, serving

EMAIL = "migration@garden.iam.example"


def service_account():
    """Gives its key, and a check of the tokens that are signed with that."""
    key, pem = rsa.generate_private_key(65537, 2048), serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    public = key.public_key().public_bytes(pem, serialization.PublicFormat.SubjectPublicKeyInfo)
    names = {"type": "service_account", "project_id": "garden", "client_email": EMAIL}

    def is_signed(token):
        claims = jwt.decode(token, public)
        return claims["iss"] == EMAIL and claims["scope"].endswith("/cloud-platform")

    return json.dumps(names | {"private_key_id": "1", "private_key": private.decode()}), is_signed


@contextmanager
def user_account():
    """Yields what `gcloud auth application-default login` writes, and the tokens issued for it."""
    issued = []

    def refresh(request):
        assert b"the-refresh-token" in request.body
        issued.append(f"ya29.{len(issued)}")
        token = {"access_token": issued[-1], "expires_in": 3599, "token_type": "Bearer"}
        return Response(200, {"content-type": "application/json"}, json.dumps(token).encode())

    with serving(refresh) as url:
        client = {"type": "authorized_user", "client_id": "client", "client_secret": "secret"}
        yield json.dumps(client | {"refresh_token": "the-refresh-token", "token_uri": url}), issued
