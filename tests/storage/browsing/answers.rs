//! A column means one thing to every sort, filter and chart, and a question that cannot be
//! understood is refused. `fixtures/answers.json` is model-written.

use datablock_functions::api;
use datablock_functions::http::{Role, UnknownParams};
use datablock_tests::sample;

use super::*;

async fn refusal(client: &Client, route: &str, params: Value) -> String {
    let answer = client.call(route, on_t(params.clone())).await;
    assert_eq!((answer.status, &*answer.error_type()), (400, "BAD_REQUEST"), "{params}");
    answer.json()["msg"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn every_case_gives_its_answer() {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../fixtures/answers.json")).unwrap();
    for case in cases {
        let client = project_with_column(case["cells"].as_array().unwrap().clone()).await;
        let query = case["query"].clone();
        match case["refusal_names"].as_str() {
            Some(word) => {
                assert!(refusal(&client, "query_records", query).await.contains(word), "{case}")
            }
            None => assert_eq!(json!(matching(&client, query).await), case["ids"], "{case}"),
        }
        let stored = client.ok("get_column", on_t(json!({"column_name": "v"}))).await;
        assert_eq!(stored, case["cells"]);
    }
}

#[tokio::test]
async fn a_cell_that_does_not_fit_is_counted_and_comes_after_those_that_do() {
    let client =
        project_with(json!([{"v": "NA"}, {"v": "heavy"}, {"v": "9,5"}, {}, {"v": 10}, {"v": 1}]))
            .await;
    assert_eq!(matching(&client, json!({"order_by": "v"})).await, [6, 3, 5, 2, 1, 4]);
    assert_eq!(
        matching(&client, json!({"order_by": "v", "descending": true})).await,
        [5, 3, 6, 2, 1, 4]
    );
    assert_eq!(matching(&client, json!({"where": [["v", ">", "9.4"]]})).await, [3, 5]);
    assert_eq!(matching(&client, json!({"where": [["v", "blank", false]]})).await, [2, 3, 5, 6]);
    assert_eq!(matching(&client, json!({"search": "9,50"})).await, [3]);

    let reading =
        json!({"v": {"type": "number", "blank": 2, "left_out": 1, "decimal_mark": "comma"}});
    let narrow = json!({"where": [["v", "=", 1]], "columns": []});
    assert_eq!(client.ok("query_records", on_t(narrow)).await["readings"], reading);
    assert_eq!(chart(&client, json!({"kind": "histogram", "x": "v"})).await["readings"], reading);
    let asked = graphql(&client, "{ t(order_by: v) { readings } }", json!({})).await;
    assert_eq!(asked["data"]["t"]["readings"], reading);
}

#[tokio::test]
async fn a_reply_says_when_it_took_the_month_first_and_the_caller_can_say_otherwise() {
    let ask = async |client: &Client, query: Value| {
        let page = client.ok("query_records", on_t(query)).await;
        let reading = &page["readings"]["v"];
        json!([ids(&page), reading["date_order"], reading["date_order_assumed"]])
    };
    let (sorted, turned) = (json!({"order_by": "v"}), json!({"order_by": "v", "day_first": ["v"]}));
    let client = project_with_column(["1/2/2024", "2/1/2024"]).await;
    assert_eq!(ask(&client, sorted.clone()).await, json!([[1, 2], "month_first", true]));
    assert_eq!(ask(&client, turned.clone()).await, json!([[2, 1], "day_first", false]));
    let asked =
        graphql(&client, "{ t(order_by: v, day_first: [v]) { records { id } } }", json!({})).await;
    assert_eq!(ids(&asked["data"]["t"]), [2, 1]);

    // A write settles it, and no cached reading hides that.
    write(&client, "create_record", 3, "1/13/2024").await;
    for query in [sorted, turned] {
        assert_eq!(ask(&client, query).await, json!([[1, 3, 2], "month_first", false]));
    }

    let client = project_with_column(["2024-01-20", "2024-03-01"]).await;
    let since = |date: &str| json!({"where": [["v", ">=", date]]});
    assert_eq!(ask(&client, since("1/2/2024")).await, json!([[1, 2], "month_first", true]));
    assert_eq!(ask(&client, since("21/1/2024")).await, json!([[2], "month_first", false]));
}

#[tokio::test]
async fn pages_keep_their_order_when_writes_change_the_columns_type() {
    let client = project_with_column([9, 10, 11]).await;
    let first = client.ok("query_records", on_t(json!({"order_by": "v", "limit": 1}))).await;
    for word in ["a", "b", "c"] {
        write(&client, "create_record", 0, word).await;
    }
    assert_eq!(
        matching(&client, json!({"order_by": "v", "cursor": first["cursor"]})).await,
        [2, 3, 4, 5, 6]
    );
    assert_eq!(matching(&client, json!({"order_by": "v"})).await, [2, 3, 1, 4, 5, 6]);
}

#[tokio::test]
async fn what_cannot_be_understood_is_named() {
    let client =
        project_with(json!([{"n": 1, "day": "2024-05-08", "word": "a", "flag": true}])).await;
    for (condition, named) in [
        (json!(["day", ">", "soon"]), "soon"),
        (json!(["day", ">", "2024-02-30"]), "2024-02-30"),
        (json!(["day", ">", 5]), "5"),
        (json!(["word", ">", 5000]), "5000"),
        (json!(["flag", "<", "maybe"]), "maybe"),
        (json!(["n", ">", null]), "null"),
        (json!(["n", ">", ""]), "numbers"),
        (json!(["n", "<", [1]]), "[1]"),
        (json!(["word", "contains", null]), "null"),
        (json!(["word", "in", "cat"]), "cat"),
        (json!(["word", "blank", "yes"]), "yes"),
        (json!(["Word", "=", "a"]), "Word"),
    ] {
        for (route, mut params) in
            [("query_records", json!({})), ("draw_chart", json!({"kind": "bar", "x": "n"}))]
        {
            params["where"] = json!([condition]);
            let message = refusal(&client, route, params).await;
            assert!(message.contains(named), "{message}");
        }
    }
    for (route, params) in [
        ("query_records", json!({"columns": ["nn"]})),
        ("query_records", json!({"day_first": ["nn"]})),
        ("query_records", json!({"columns": [], "order_by": "nn"})),
        ("draw_chart", json!({"kind": "line", "x": "n", "y": "nn"})),
        ("preview_conversion", json!({"column_name": "nn", "column_type": "number"})),
    ] {
        assert!(refusal(&client, route, params).await.contains("\"nn\""));
    }

    let mut request = client.request("query_records", &on_t(json!({})));
    *request.uri_mut() = format!("{}?limit=1", request.uri()).parse().unwrap();
    assert!(client.stack.send(request).await.text().contains("belongs in the body"));
}

#[tokio::test]
async fn a_table_with_no_records_accepts_any_column() {
    let client = project_with(json!([])).await;
    let filter = json!([["score", ">", 5], ["day", "<", "2024-05-08"]]);
    let query = json!({"where": filter, "order_by": "score", "columns": ["name"]});
    assert_eq!(matching(&client, query).await, [0; 0]);
    assert_eq!(
        chart(&client, json!({"kind": "line", "x": "day", "y": "score", "where": filter})).await["charted"],
        0
    );
}

#[tokio::test]
async fn our_routes_refuse_a_parameter_that_app_labs_ignore() {
    use datablock_functions::http::Caller;
    let contract = include_str!("../../contract/README.md");
    let owner = project_with_column([1]).await;
    for route in api::routes().filter(|route| route.reads_tokens()) {
        let is_app_labs = contract.contains(&format!("| `{}` | {} |", route.name, route.method));
        assert_eq!(route.unknown_params == UnknownParams::Ignore, is_app_labs, "{}", route.name);
        let role = match route.caller {
            Caller::Librarian => Role::Librarian,
            Caller::Admin => Role::Admin,
            Caller::Anyone | Caller::Graphql | Caller::Owner => Role::Owner,
            Caller::Iam => continue,
        };
        let answer = owner.acting_as(role).call(route.name, json!({"wehre": 1})).await;
        assert_eq!(
            answer.text().contains("wehre"),
            !is_app_labs,
            "{}: {}",
            route.name,
            answer.text()
        );
    }
}

#[tokio::test]
async fn a_null_never_widens_a_graphql_condition() {
    let client = project_with(json!([{"v": "a"}, {"v": null}, {"v": "b"}, {}])).await;
    let ask = async |conditions: &str, variables| {
        let declared =
            if conditions.contains("$filter") { "$filter: StringFilter" } else { "$who: String" };
        let query =
            format!("query({declared}) {{ t(where: {conditions}) {{ records {{ id }} }} }}");
        let reply = graphql(&client, &query, variables).await;
        reply.get("errors").is_none().then(|| ids(&reply["data"]["t"]))
    };
    for (conditions, variables, expected) in [
        ("{v: {eq: $who}}", json!({"who": null}), Some(vec![2, 4])),
        ("{v: {ne: $who}}", json!({"who": null}), Some(vec![1, 3])),
        ("{v: {eq: $who}}", json!({}), Some(vec![1, 2, 3, 4])),
        ("{v: {eq: $who, blank: false}}", json!({}), Some(vec![1, 3])),
        ("{v: {in: [$who, \"b\"]}}", json!({"who": null}), Some(vec![2, 3, 4])),
        ("{v: {gt: $who}}", json!({"who": null}), None),
        ("{v: {contains: $who}}", json!({"who": null}), None),
        ("{v: {eq: $who, is_null: null}}", json!({}), None),
        ("{v: {eq: $who, in: null}}", json!({}), None),
        ("{v: $filter}", json!({}), Some(vec![1, 2, 3, 4])),
        ("{v: $filter}", json!({"filter": null}), None),
        ("{v: $filter}", json!({"filter": {"eq": null}}), Some(vec![2, 4])),
        ("{v: $filter}", json!({"filter": {"in": "b"}}), Some(vec![3])),
    ] {
        assert_eq!(ask(conditions, variables.clone()).await, expected, "{conditions} {variables}");
    }
}

#[tokio::test]
async fn a_variables_default_counts_in_include_and_skip() {
    let client = project_with_column(["a"]).await;
    let query = "query($full: Boolean = true) { t { records { v @include(if: $full) id @skip(if: $full) } } }";
    for (variables, record) in
        [(json!({}), json!({"v": "a"})), (json!({"full": false}), json!({"id": 1}))]
    {
        assert_eq!(
            graphql(&client, query, variables).await["data"]["t"]["records"],
            json!([record])
        );
    }
}

#[tokio::test]
async fn children_are_read_as_their_whole_column_is() {
    let client = Stack::start().await.project().await;
    let visits = json!([
        {"pets_id": 1, "day": "1/2/2024"}, {"pets_id": 1, "day": "2/1/2024"}, {"pets_id": 2, "day": "13/1/2024"},
    ]);
    client
        .ok("populate_tables", json!({"tables_json": {"pets": [{}, {}], "visits": visits}}))
        .await;
    let reply = graphql(
        &client,
        "{ pets_by_id(id: 1) { records: visits(order_by: day) { id } } }",
        json!({}),
    )
    .await;
    assert_eq!(ids(&reply["data"]["pets_by_id"]), [2, 1]);
}

/// The first and the last point of a line.
async fn ends(csv: &str) -> [Value; 2] {
    let client = Stack::start().await.project().await;
    import(&client, csv).await;
    let drawn = chart(&client, json!({"kind": "line", "x": "date", "y": "value"})).await;
    let points = drawn["figures"].as_array().unwrap();
    [points[1][1].clone(), points[points.len() - 1][1].clone()]
}

#[tokio::test]
async fn a_line_rises_whichever_way_its_dates_are_written() {
    for dates in [
        ["8/9/2025", "12/1/1990", "3/30/1958", "1/1/2000"],
        ["2025-08-09", "NA", "1958-03-30", "2000-01-01"],
    ] {
        let rows = dates
            .into_iter()
            .zip([425, 354, 316, 369])
            .map(|(date, ppm)| format!("\n{date},{ppm}"));
        assert_eq!(ends(&format!("date,value{}", String::from_iter(rows))).await, ["316", "425"]);
    }
}

#[tokio::test]
#[ignore = "needs the real datasets in DATABLOCK_SAMPLES"]
async fn real_files_give_the_right_answers() {
    let read = |name| std::fs::read_to_string(sample(name)).unwrap();
    let client = Stack::start().await.project().await;
    import(&client, &read("penguins-raw.csv")).await;
    assert_eq!(
        matching(&client, json!({"where": [["Body Mass (g)", ">", "5,000"]]})).await.len(),
        61
    );

    let iso = read("co2-ppm-daily.csv");
    let american =
        |line: &str| format!("\n{}/{}/{}{}", &line[5..7], &line[8..10], &line[2..4], &line[10..]);
    let newest_first =
        String::from_iter(Vec::from_iter(iso.lines().skip(1)).into_iter().rev().map(american));
    let ends = [ends(&iso).await, ends(&format!("date,value{newest_first}")).await];
    let [first, last] = ends[1].each_ref().map(|ppm| ppm.as_str().unwrap().parse::<f64>().unwrap());
    assert!(ends[0] == ends[1] && first < 320.0 && last > 420.0, "{ends:?}");
}
