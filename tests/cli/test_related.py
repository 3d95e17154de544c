"""`datablock import FILE.json`, read back through GraphQL."""

import json

import pytest
from graphql import (
    build_schema,
    introspection_types,
    lexicographic_sort_schema,
    print_type,
    specified_scalar_types,
)

from graphql_client import GraphQL
from support import datablock

AUTHORS = [
    {
        "name": "Ada",
        "born": 1815,
        "portrait": [{"file": "ada.png"}],
        "books": [
            {"title": "Notes «A–G»", "price": 7.5, "comments": [{"text": "Long"}]},
            {"title": "Letters", "price": None, "comments": []},
        ],
        "comments": [{"text": "First"}],
    },
    {"name": "Mary", "born": 1780, "portrait": [], "books": [], "comments": []},
]


def run_import(data, file, content, *args, **options):
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return datablock("import", file, "--channel", "books", "--data", data, *args, **options)


def test_a_nested_file_reads_back_equal(server, tmp_path):
    content = json.dumps({"tables": {"authors": AUTHORS}})
    done = run_import(server.data, tmp_path / "books.json", content, "--json")
    ids = {"authors": [1, 2], "portrait": [1], "books": [1, 2], "comments": [1, 2]}
    assert json.loads(done.stdout) == ids
    query = """{ authors { records {
        name born portrait { file } books { title price comments { text } } comments { text }
    } } }"""
    assert GraphQL(server, "books").ask(query) == {"authors": {"records": AUTHORS}}


def test_the_sdl_and_introspection_agree_whatever_the_names(server, tmp_path):
    names = ['"""', "a\\", "line\nbreak", "", "__proto__", "true", "1", "名前", "Query", "on"]
    record = dict.fromkeys(names, 1)
    tables = {name: [record] for name in names[:-1]} | {"on": [record | {"1": [{}], "": {}}]}
    run_import(server.data, tmp_path / "odd.json", json.dumps(tables))
    client = GraphQL(server, "books")

    def types(schema):
        built_in = specified_scalar_types.keys() | introspection_types.keys()
        found = lexicographic_sort_schema(schema).type_map.items()
        return {name: print_type(kind) for name, kind in found if name not in built_in}

    assert types(build_schema(client.ask("{ _sdl }")["_sdl"])) == types(client.schema)
    assert len(client.schema.query_type.fields) == 1 + 3 * len(names)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("any.JSON", "\ufeff" + json.dumps({"authors": AUTHORS}, indent=2).replace("\n", "\r\n")),
        ("authors.json", json.dumps(AUTHORS, ensure_ascii=False)),
        ("authors.json", json.dumps(AUTHORS, ensure_ascii=False).encode("utf-16")),
    ],
    ids=["tables with a BOM and CRLF", "a list named by its file", "UTF-16 with its mark"],
)
def test_other_forms_of_a_file(tmp_path, name, content):
    done = run_import(tmp_path / "data", tmp_path / name, content)
    assert done.stdout.splitlines() == [
        'Imported 2 records into "authors".',
        'Imported 1 records into "portrait".',
        'Imported 2 records into "books".',
        'Imported 2 records into "comments".',
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": [{"b": [{"x": {"$ref": "k"}}]}]}', 'a[0].b[0].x: No record has the $key "k"'),
        ('{"a": [\n{"x": 1},\n]}', "line 3"),
        ('{"tables": {"a": [{}]}, "b": [{}]}', '"b" is outside "tables"'),
        ('{"a": [{"x": 1e999}]}', "a[0]: A cell holds a number that is too large"),
        ('{"a": [{"x": "é"}]}'.encode("latin-1"), "UTF-8"),
        ("", "The file is empty"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, message):
    done = run_import(tmp_path / "data", tmp_path / "bad.json", content, check=False)
    assert done.returncode == 1
    assert message in done.stderr
