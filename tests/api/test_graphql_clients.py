"""Clients that other people wrote, against `datablock serve` and a Cognito pool of moto's."""

import asyncio
import shutil
import subprocess
from pathlib import Path

import boto3
import pytest
from gql import Client, GraphQLRequest
from gql.transport.exceptions import TransportQueryError
from gql.transport.httpx import HTTPXAsyncTransport
from gql.transport.websockets import WebsocketsTransport
from moto.server import ThreadedMotoServer

from support import datablock, lacking, serving

PASSWORD = "Only-for-t3sts"
REGION = "us-east-1"
WRITERS = ["api_key", "column:author"]
RULES = {
    "graphql": ["api_key", "user"],
    "default": {
        "read": ["api_key", "group:class"],
        "create": WRITERS,
        "update": WRITERS,
        "delete": WRITERS,
    },
}
OPERATIONS = """
query Posts($likes: Int!) {
  posts(where: {or: [{likes: {gte: $likes}}, {not: {title: {contains: "e"}}}]}) {
    changes_cursor
    records { title comments { text } }
  }
}
mutation Post($record: PostsInput!) { create_posts(record: $record) { id comments { text } } }
mutation Like($id: Int!) { update_posts(id: $id, add: {likes: 1}) { likes } }
mutation Remove($id: Int!) { delete_posts(id: $id) { title } }
subscription Changes($cursor: String) { posts_changes(cursor: $cursor) { type record { id likes } } }
"""


class Pool:
    def __init__(self, url):
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
        self.api = boto3.client("cognito-idp", REGION, endpoint_url=url, **keys)
        self.id = self.api.create_user_pool(PoolName="class")["UserPool"]["Id"]
        client = self.api.create_user_pool_client(UserPoolId=self.id, ClientName="app")
        self.client = client["UserPoolClient"]["ClientId"]
        self.api.create_group(UserPoolId=self.id, GroupName="class")
        self.flags = [
            f"--user-pool-issuer=https://cognito-idp.{REGION}.amazonaws.com/{self.id}",
            f"--user-pool-clients={self.client}",
            f"--user-pool-keys={url}/{self.id}/.well-known/jwks.json",
        ]

    def sign_in(self, name, *groups):
        """Gives the user's id, and their tokens."""
        who = {"UserPoolId": self.id, "Username": name}
        attributes = self.api.admin_create_user(**who)["User"]["Attributes"]
        self.api.admin_set_user_password(**who, Password=PASSWORD, Permanent=True)
        for group in groups:
            self.api.admin_add_user_to_group(**who, GroupName=group)
        tokens = self.api.initiate_auth(
            ClientId=self.client,
            AuthFlow="USER_PASSWORD_AUTH",
            AuthParameters={"USERNAME": name, "PASSWORD": PASSWORD},
        )["AuthenticationResult"]
        return next(it["Value"] for it in attributes if it["Name"] == "sub"), tokens


@pytest.fixture
def pool():
    moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    moto.start()
    yield Pool(f"http://127.0.0.1:{moto.get_host_and_port()[1]}")
    moto.stop()


@pytest.fixture
def blog(tmp_path, pool):
    with serving(tmp_path / "data", *pool.flags) as server:
        server.send("PUT", "/admin/projects/blog", token=server.token("admin"))
        comment = {"author": "owner", "text": "First"}
        post = {"author": "owner", "title": "Hello", "likes": 5, "comments": [comment]}
        server.call("import_nested", "blog", tables={"posts": [post]})
        server.call("set_access", "blog", **RULES)
        server.graphql = f"{server.url}/datablock_storage/blog/graphql"
        server.socket = server.call("get_socket_url", "blog")["url"]
        yield server


def key(server, *args):
    return datablock("key", *args, "--channel", "blog", "--data", server.data).stdout.strip()


def operation(name, **variables):
    return GraphQLRequest(OPERATIONS, operation_name=name, variable_values=variables)


def over_http(server, headers):
    transport = HTTPXAsyncTransport(server.graphql, headers=headers, timeout=60)
    return Client(transport=transport, fetch_schema_from_transport=True)


def over_socket(server, headers, **options):
    return Client(transport=WebsocketsTransport(server.socket, init_payload=headers, **options))


def run(work):
    return asyncio.run(asyncio.wait_for(work, 120))


@pytest.mark.parametrize("protocols", [None, ["graphql-transport-ws"]], ids=["default", "newer"])
@pytest.mark.parametrize("caller", ["key", "IdToken", "AccessToken"])
def test_gql_queries_mutates_and_subscribes(blog, pool, caller, protocols):
    author, tokens = pool.sign_in("ada", "class")
    if caller == "key":
        headers = {"x-api-key": key(blog, "create")}
    else:
        headers = {"Authorization": f"Bearer {tokens[caller]}"}

    async def session():
        async with (
            over_http(blog, headers) as http,
            over_socket(blog, headers, subprotocols=protocols) as socket,
        ):
            posts = (await http.execute(operation("Posts", likes=5)))["posts"]
            assert posts["records"] == [{"title": "Hello", "comments": [{"text": "First"}]}]
            changes = socket.subscribe(operation("Changes", cursor=posts["changes_cursor"]))
            record = {"author": author, "likes": 0, "comments": [{"author": author, "text": "Hi"}]}
            for via, request, reply, event in [
                (
                    http,
                    operation("Post", record=record),
                    {"id": 2, "comments": [{"text": "Hi"}]},
                    ("create", 0),
                ),
                (socket, operation("Like", id=2), {"likes": 1}, ("update", 1)),
                (http, operation("Remove", id=2), {"title": None}, ("delete", None)),
            ]:
                assert list((await via.execute(request)).values()) == [reply]
                change = (await anext(changes))["posts_changes"]
                assert change == {"type": event[0], "record": {"id": 2, "likes": event[1]}}

    run(session())


def test_gql_is_told_what_the_rules_refuse(blog, pool):
    outsider = {"Authorization": pool.sign_in("bob")[1]["IdToken"]}
    member = {"Authorization": pool.sign_in("ada", "class")[1]["IdToken"]}

    async def session():
        for headers, request, code in [
            ({}, operation("Posts", likes=0), "UNAUTHORIZED"),
            (outsider, operation("Posts", likes=0), "FORBIDDEN"),
            (member, operation("Like", id=1), "FORBIDDEN"),
        ]:
            for client in over_http(blog, headers), over_socket(blog, headers):
                with pytest.raises(TransportQueryError, match=f"rules do not let you.*{code}"):
                    async with client as connected:
                        await connected.execute(request)

    run(session())
    assert blog.call("read_records", "blog", table_name="posts")[0]["likes"] == 5


def test_revoking_a_key_ends_its_subscription(blog):
    headers = {"x-api-key": key(blog, "create", "--name", "scoreboard")}
    id, name = key(blog, "list").splitlines()[1].split()[:2]
    assert name == "scoreboard"

    async def session():
        async with over_socket(blog, headers) as socket:
            cursor = (await socket.execute(operation("Posts", likes=0)))["posts"]["changes_cursor"]
            changes = socket.subscribe(operation("Changes", cursor=cursor))
            await socket.execute(operation("Like", id=1))
            await anext(changes)
            key(blog, "revoke", id)
            with pytest.raises(TransportQueryError, match="UNAUTHORIZED"):
                await anext(changes)

    run(session())
    assert key(blog, "list") == "The project blog has no API keys."


def test_ariadne_codegen_builds_a_working_client_from_the_pinned_sdl(blog, tmp_path):
    codegen = shutil.which("ariadne-codegen") or lacking("ariadne-codegen, which tests/run installs")
    sdl = blog.call("graphql", "blog", query="{ _sdl }")["data"]["_sdl"]
    (tmp_path / "schema.graphql").write_text(sdl)
    (tmp_path / "queries.graphql").write_text(OPERATIONS)
    settings = (
        '[tool.ariadne-codegen]\nschema_path = "schema.graphql"\nqueries_path = "queries.graphql"\n'
    )
    (tmp_path / "pyproject.toml").write_text(settings)
    subprocess.run([codegen], cwd=tmp_path, check=True)

    # The schema that the client was built from outlives the records that it came from.
    blog.call("clear_all_data", "blog")
    program = """
import asyncio, sys
from graphql_client import Client, PostsInput

async def main(url, socket, key):
    headers = {"x-api-key": key}
    client = Client(url, headers, ws_url=socket, ws_connection_init_payload=headers)
    post = await client.post(PostsInput(title="Typed", likes=1))
    page = (await client.posts(1)).posts
    await client.like(post.create_posts.id)
    change = (await anext(client.changes(page.changes_cursor))).posts_changes
    print(page.records[0].title, change.type_.value, change.record.likes)

asyncio.run(asyncio.wait_for(main(*sys.argv[1:]), 120))
"""
    python = Path(codegen).with_name("python")
    command = [python, "-c", program, blog.graphql, blog.socket, key(blog, "create")]
    assert subprocess.check_output(command, cwd=tmp_path, text=True) == "Typed update 2\n"
