use datablock_functions::http::Role;
use datablock_tests::{Client, Stack};
use serde_json::{Value, json};

use super::nested::import;

pub(super) async fn ask(client: &Client, query: &str) -> Value {
    ask_with(client, query, Value::Null).await
}

async fn ask_with(client: &Client, query: &str, variables: Value) -> Value {
    let reply = client.ok("graphql", json!({"query": query, "variables": variables})).await;
    assert_eq!(reply.get("errors"), None, "{query}");
    reply["data"].clone()
}

/// The fields of a type, as SDL has them but without their arguments.
async fn fields(client: &Client, name: &str) -> Vec<String> {
    fn written(type_ref: &Value) -> String {
        match type_ref["kind"].as_str().unwrap() {
            "LIST" => format!("[{}]", written(&type_ref["ofType"])),
            "NON_NULL" => written(&type_ref["ofType"]) + "!",
            _ => type_ref["name"].as_str().unwrap().to_owned(),
        }
    }
    let query = "query($name: String!) { __type(name: $name) { fields { name type {
        kind name ofType { kind name ofType { kind name ofType { kind name } } } } } } }";
    let found = ask_with(client, query, json!({"name": name})).await;
    let fields = found["__type"]["fields"].as_array().unwrap_or_else(|| panic!("no type {name}"));
    fields
        .iter()
        .map(|field| format!("{}: {}", field["name"].as_str().unwrap(), written(&field["type"])))
        .collect()
}

pub(super) async fn library() -> Client {
    let client = Stack::start().await.project().await;
    let tables = json!({
        "authors": [
            {"$key": "ada", "name": "Ada", "comments": [{"text": "First"}], "books": [
                {"title": "Notes", "pages": 66, "publisher_id": {"$ref": "t"}, "comments": [{"text": "Long"}]},
                {"title": "Letters", "pages": 210},
            ]},
            {"name": "Mary", "books": [{"title": "Mechanism", "pages": 621, "editing_author_id": {"$ref": "ada"}}]},
        ],
        "publishers": [{"$key": "t", "name": "Taylor"}],
    });
    import(&client, tables).await;
    client
}

#[tokio::test]
async fn foreign_keys_are_fields_in_both_directions() {
    let client = library().await.acting_as(Role::Viewer);
    let query = "{
        authors_by_id(id: 1) { books { title publisher { name } comments { text } } comments { text } books_by_editing_author { title } }
        books_by_id(id: 3) { authors { name } editing_author { name } }
        publishers { records { books { title } } }
        comments { records { parent { __typename id ... on Books { title } } } }
        absent: books_by_id(id: 9) { id }
    }";
    let expected = json!({
        "authors_by_id": {
            "books": [
                {"title": "Notes", "publisher": {"name": "Taylor"}, "comments": [{"text": "Long"}]},
                {"title": "Letters", "publisher": null, "comments": []},
            ],
            "comments": [{"text": "First"}],
            "books_by_editing_author": [{"title": "Mechanism"}],
        },
        "books_by_id": {"authors": {"name": "Mary"}, "editing_author": {"name": "Ada"}},
        "publishers": {"records": [{"books": [{"title": "Notes"}]}]},
        "comments": {"records": [
            {"parent": {"__typename": "Authors", "id": 1}},
            {"parent": {"__typename": "Books", "id": 1, "title": "Notes"}},
        ]},
        "absent": null,
    });
    assert_eq!(ask(&client, query).await, expected);
    assert_eq!(
        client.anonymous().refused("graphql", json!({"query": query})).await,
        "UNAUTHORIZED"
    );
}

#[tokio::test]
async fn children_are_found_however_each_import_linked_them() {
    let client = library().await;
    import(&client, json!({"books": [{"title": "Later", "comments": [{"text": "Short"}]}]})).await;
    client.ok("delete_record", json!({"table_name": "authors", "record_id": 2})).await;
    let found = ask(&client, "{ books { records { comments { text } authors { id } } } }").await;
    let expected = json!([
        {"comments": [{"text": "Long"}], "authors": {"id": 1}},
        {"comments": [], "authors": {"id": 1}},
        {"comments": [], "authors": null},
        {"comments": [{"text": "Short"}], "authors": null},
    ]);
    assert_eq!(found["books"]["records"], expected);
}

#[tokio::test]
async fn lists_are_filtered_sorted_and_paged() {
    let client = library().await;
    let cases = [
        ("where: {pages: {gt: 66, lte: 621}, title: {contains: \"LET\"}}", json!([2])),
        ("where: {publisher_id: {is_null: true}}", json!([2, 3])),
        ("where: {publisher_id: {is_null: false}}", json!([1])),
        ("where: {id: {ne: 2}, title: {ne: null}}", json!([1, 3])),
        ("order_by: title", json!([2, 3, 1])),
        ("order_by: pages, descending: true, limit: 2", json!([3, 2])),
    ];
    for (arguments, expected) in cases {
        let found = ask(&client, &format!("{{ books({arguments}) {{ records {{ id }} }} }}")).await;
        let ids: Value = found["books"]["records"]
            .as_array()
            .unwrap()
            .iter()
            .map(|book| book["id"].clone())
            .collect();
        assert_eq!(ids, expected, "{arguments}");
    }
    let longest =
        "{ authors { records { books(order_by: pages, descending: true, limit: 1) { id } } } }";
    assert_eq!(
        ask(&client, longest).await["authors"]["records"],
        json!([{"books": [{"id": 2}]}, {"books": [{"id": 3}]}])
    );

    let paged = "query($after: String) { books(order_by: title, limit: 2, cursor: $after) { total cursor records { id } } }";
    let first = &ask(&client, paged).await["books"];
    assert_eq!((&first["total"], &first["records"]), (&json!(3), &json!([{"id": 2}, {"id": 3}])));
    let second = ask_with(&client, paged, json!({"after": first["cursor"]})).await;
    assert_eq!(second["books"], json!({"total": 3, "cursor": null, "records": [{"id": 1}]}));
}

#[tokio::test]
async fn filters_tell_64_bit_neighbours_apart() {
    let client = Stack::start().await.project().await;
    import(&client, json!({"t": [{"n": i64::MAX}, {"n": i64::MAX - 1}, {"n": 1}]})).await;
    let query = "query($n: BigInt) { t(where: {n: {ne: $n}}, order_by: n) { records { id } } }";
    for (n, expected) in
        [(i64::MAX, json!([{"id": 3}, {"id": 2}])), (1, json!([{"id": 2}, {"id": 1}]))]
    {
        assert_eq!(ask_with(&client, query, json!({"n": n})).await["t"]["records"], expected);
    }
}

#[tokio::test]
async fn a_query_takes_the_capacity_of_only_the_tables_and_columns_that_it_names() {
    let client = Stack::start().await.project().await;
    let noise =
        || Vec::from_iter((0..30).map(|_| client.stack.store.new_id().to_string())).concat();
    let child = || json!({"n": 1, "text": noise()});
    import(
        &client,
        json!({"a": Vec::from_iter((0..100).map(|_| json!({"b": [child(), child()]})))}),
    )
    .await;
    let cost = async |client: &Client, query: &str| {
        let answer = client.call("graphql", json!({"query": query})).await;
        assert_eq!(answer.ok().get("errors"), None);
        answer.cost()
    };
    let units = async |query| cost(&client.cold(), query).await.read_units;
    let (flat, linked) =
        ("{ a { total } b { records { n a_id } } }", "{ a { records { b { a { b { n } } } } } }");
    for _ in ["as the data has it", "pinned"] {
        assert_eq!(units(linked).await, units(flat).await);
        assert!(units("{ a { total } }").await <= units(flat).await);
        assert!(units(flat).await * 2.0 < units("{ b { records { text } } }").await);
        cost(&client, linked).await;
        assert_eq!(cost(&client, linked).await.trips, 2);
        client.ok("pin_schema", json!({})).await;
    }
}

#[tokio::test]
async fn conditions_combine_with_or_and_not() {
    let client = library().await;
    for (filter, ids) in [
        (r#"{or: [{pages: {lt: 100}}, {title: {eq: "Mechanism"}}]}"#, json!([1, 3])),
        ("{not: {pages: {lt: 100}}}", json!([2, 3])),
        ("{pages: {gt: 100}, not: {or: [{id: {eq: 3}}, {id: {eq: 1}}]}}", json!([2])),
        ("{and: [{pages: {gt: 1}}, {not: {publisher_id: {eq: 1}}}]}", json!([2, 3])),
        ("{or: []}", json!([])),
    ] {
        let found =
            ask(&client, &format!("{{ books(where: {filter}) {{ records {{ id }} }} }}")).await;
        let found = found["books"]["records"].as_array().unwrap().iter().map(|it| it["id"].clone());
        assert_eq!(Value::from_iter(found), ids, "{filter}");
    }
}

#[tokio::test]
async fn a_firestore_reference_is_a_link_in_both_directions() {
    let client = Stack::start().await.documents().await;
    let to = |path: &str| format!("projects/app/databases/(default)/documents/{path}");
    let tables = json!({
        "users": [{"_path": "users/ada", "name": "Ada"}, {"_path": "users/mary", "name": "Mary"}],
        "posts": [
            {"_path": "posts/a", "author": to("users/ada"), "fans": [to("users/mary"), to("users/gone")]},
            {"_path": "posts/b", "author": to("users/gone"), "fans": []},
        ],
    });
    client.ok("populate_tables", json!({"tables_json": tables})).await;
    let query = "{ posts { records { author_record { name } fans_records { name } } }
        users { records { posts_by_author { id } posts_by_fans { id } } } }";
    let expected = json!({
        "posts": {"records": [
            {"author_record": {"name": "Ada"}, "fans_records": [{"name": "Mary"}]},
            {"author_record": null, "fans_records": []},
        ]},
        "users": {"records": [
            {"posts_by_author": [{"id": 1}], "posts_by_fans": []},
            {"posts_by_author": [], "posts_by_fans": [{"id": 1}]},
        ]},
    });
    assert_eq!(ask(&client, query).await, expected);
}

#[tokio::test]
async fn the_schema_follows_the_data() {
    let stack = Stack::start().await;
    let client = stack.project().await;
    assert_eq!(fields(&client, "Query").await, ["_sdl: String!"]);
    stack.publish("Great Lakes", "name\nErie\n").await;
    client.ok("add_shared_table", json!({"table_name": "Great Lakes"})).await;
    let query = "{ Great_Lakes { records { name } } }";
    assert_eq!(ask(&client, query).await["Great_Lakes"]["records"], json!([{"name": "Erie"}]));
    stack.publish("Great Lakes", "name\nHuron\n").await;
    assert_eq!(ask(&client, query).await["Great_Lakes"]["records"], json!([{"name": "Huron"}]));
    client
        .ok(
            "create_record",
            json!({"table_name": "Great Lakes", "record_json": {"name": 7, "deep": true}}),
        )
        .await;
    assert_eq!(fields(&client, "GreatLakes").await, ["id: Int!", "name: JSON", "deep: Boolean"]);
}

#[tokio::test]
async fn a_column_gets_the_narrowest_type_that_loses_nothing() {
    let stack = Stack::start().await;
    let client = stack.documents().await;
    let dictionary = Value::from_iter((0..201).map(|key| (format!("k{key}"), json!(1))));
    let columns = [
        ("Int", json!([1, null])),
        ("BigInt", json!([1, i64::MIN])),
        ("Float", json!([1_700_000_000_000_u64, 0.5])),
        ("JSON", json!([i64::MAX, 0.5])),
        ("JSON", json!(["1", 1])),
        ("JSON", json!([null, null])),
        ("[String!]", json!([["a"], []])),
        ("[JSON!]", json!([["a"], [1]])),
        ("JSON", json!([[1, null], [2]])),
        ("JSON", json!([{}, {}])),
        ("JSON", json!([{"a": 1}, [1]])),
        ("JSON", json!([dictionary, null])),
    ];
    let records = [0, 1].map(|row| {
        Value::from_iter(
            columns
                .iter()
                .enumerate()
                .map(|(at, (_, cells))| (format!("c{at}"), cells[row].clone())),
        )
    });
    for record in &records {
        client.ok("create_record", json!({"table_name": "t", "record_json": record})).await;
    }
    let expected: Vec<String> =
        columns.iter().enumerate().map(|(at, (name, _))| format!("c{at}: {name}")).collect();
    assert_eq!(fields(&client, "T").await[1..], expected);
    let all = (0..columns.len()).map(|at| format!("c{at}")).collect::<Vec<_>>().join(" ");
    assert_eq!(
        ask(&client, &format!("{{ t {{ records {{ {all} }} }} }}")).await["t"]["records"],
        json!(records)
    );

    let plant = json!({"family": {"genus": {"species": {"name": "canina"}}}, "beds": [{"row": 1, "genus": {"x": 1}}]});
    client.ok("create_record", json!({"table_name": "GardenPlant", "record_json": plant})).await;
    assert_eq!(
        fields(&client, "GardenPlant").await,
        ["id: Int!", "family: GardenPlantFamily", "beds: [GardenPlantBeds!]"]
    );
    assert_eq!(fields(&client, "GardenPlantFamily").await, ["genus: GardenPlantGenus"]);
    assert_eq!(fields(&client, "GardenPlantGenus").await, ["species: GardenPlantSpecies"]);
    assert_eq!(fields(&client, "GardenPlantBeds").await, ["row: Int", "genus: GardenPlantGenus_2"]);
    let query = "{ GardenPlant_by_id(id: 1) { family { genus { species { name } } } beds { row genus { x } } } }";
    assert_eq!(ask(&client, query).await["GardenPlant_by_id"], plant);
}

#[tokio::test]
async fn forbidden_and_colliding_names_follow_one_rule() {
    let client = Stack::start().await.project().await;
    let record = json!({"a b": 1, "a_b": 2, "a-b": 3, "2nd": 4, "__typename": 5, "": 6, "名": 7, "null": 8, "año": 9});
    import(
        &client,
        json!({"query": [record], "my pets": [{}], "my_pets": [{"x": 1}], "my_pets_by_id": [{}]}),
    )
    .await;
    let query =
        "{ query_by_id(id: 1) { __typename a_b_2 a_b a_b_3 _2nd _typename _ _2 null_2 a_o } }";
    let expected = json!({"__typename": "Query_2", "a_b_2": 1, "a_b": 2, "a_b_3": 3, "_2nd": 4, "_typename": 5, "_": 6, "_2": 7, "null_2": 8, "a_o": 9});
    assert_eq!(ask(&client, query).await["query_by_id"], expected);
    let root = fields(&client, "Query").await;
    for field in [
        "my_pets_2: MyPetsPage!",
        "my_pets: MyPets_2Page!",
        "my_pets_by_id_2: MyPets_2",
        "my_pets_by_id: MyPetsByIdPage!",
    ] {
        assert!(root.iter().any(|found| found == field), "{field} is not in {root:?}");
    }
}

#[tokio::test]
async fn a_query_past_a_limit_gets_one_clear_error() {
    let client = Stack::start().await.project().await;
    import(&client, json!({"a": [{"b": vec![json!({"text": "x".repeat(4_000)}); 40]}]})).await;
    let deep = |pairs| {
        format!(
            "{{ a_by_id(id: 1) {{ {} id {} }} }}",
            "b(limit: 1) { a { ".repeat(pairs),
            "} }".repeat(pairs)
        )
    };
    let doubling: String =
        (0..40).map(|n| format!("fragment f{n} on Query {{ ...f{0} ...f{0} }}", n + 1)).collect();
    let long = "x".repeat(5_000);
    let cases = [
        (deep(12), "24 fields deep", false),
        (format!("{{ ...f0 }} {doubling}"), "2000 fields", false),
        (format!("{{ _sdl }} {doubling}"), "is never used", false),
        ("{ ...f } fragment f on Query { ...f }".into(), "2000 fields", false),
        (
            format!("{{ a(where: {}) {{ total }} }}", "[\"]\" #]\n".repeat(5_000)),
            "nested 64 deep",
            false,
        ),
        (format!("{{ _sdl }} #{}", "x".repeat(70_000)), "65536 bytes", false),
        ("{ a(cursor: \"\"\"x\") { total } }".into(), "not closed", false),
        ("{ a {".into(), "line 1 goes wrong at its end", false),
        ("{ nothing }".into(), "Unknown field", false),
        ("query($id: Int!) { a_by_id(id: $id) { id } }".into(), "$id is required", false),
        ("mutation { a }".into(), "Unknown field", false),
        ("{ a(limit: 0) { total } }".into(), "limit must be from 1", true),
        ("{ a(cursor: \"x\") { total } }".into(), "cursor is not one", true),
        ("{ b { records { a { b { text } } } } }".into(), "A result may be", true),
        (
            format!("{{ b {{ records {{ a {{ b {{ {long}: __typename }} }} }} }} }}"),
            "A result may be",
            true,
        ),
        (
            format!(
                "{{ __schema {{ a: types {{ ...t }} b: types {{ ...t }} }} }} fragment t on __Type {{ fields {{ {}: name }} }}",
                long.repeat(12)
            ),
            "A result may be",
            true,
        ),
    ];
    for (query, message, has_run) in cases {
        let reply = client.ok("graphql", json!({"query": query})).await;
        let [error] =
            &reply["errors"].as_array().unwrap_or_else(|| panic!("no error: {message}"))[..]
        else {
            panic!("{reply}")
        };
        assert!(error["message"].as_str().unwrap().contains(message), "{message}: {error}");
        assert_eq!(reply.get("data"), has_run.then_some(&Value::Null), "{message}");
    }
    ask(&client, &deep(11)).await;
    ask(
        &client,
        &format!(
            "{{ b(where: {{text: {{eq: \"\\\"{0}\", ne: \"\"\"\"{0}\"\"\"}}}}) {{ total }} }}",
            "[".repeat(99)
        ),
    )
    .await;
}
