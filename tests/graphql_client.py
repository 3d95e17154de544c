"""Queries that `graphql-core` has checked against the schema that introspection gave it."""

from graphql import (
    assert_valid_schema,
    build_client_schema,
    get_introspection_query,
    parse,
    validate,
)


class GraphQL:
    def __init__(self, server, channel):
        self.server, self.channel = server, channel
        self.schema = build_client_schema(self.send(get_introspection_query()))
        assert_valid_schema(self.schema)

    def send(self, query, **variables):
        reply = self.server.call("graphql", self.channel, query=query, variables=variables)
        assert "errors" not in reply, reply
        return reply["data"]

    def ask(self, query, **variables):
        assert validate(self.schema, parse(query)) == []
        return self.send(query, **variables)
