use super::*;

#[tokio::test]
async fn charts_count_what_they_draw_and_what_they_leave_out() {
    let rows = json!([
        {"k": "b", "v": 0.3}, {"k": "a", "v": 0.1}, {"k": "b", "v": 0.1}, {"k": "b", "v": "none"}, {"k": "c", "v": "NA"}, {"k": "", "v": -0.05}, {"k": "a"},
    ]);
    let client = project_with(rows).await;
    for (params, expected, [blank, not_a_number]) in [
        (json!({"kind": "bar", "x": "k"}), "a 2; b 3; c 1", [1, 0]),
        (json!({"kind": "bar", "x": "k", "where": [["v", ">", 0]], "search": "b"}), "b 2", [0, 0]),
        (
            json!({"kind": "histogram", "x": "v", "bucket_size": 0.1}),
            "-0.1 0 1; 0 0.1 0; 0.1 0.2 2; 0.2 0.3 0; 0.3 0.4 1",
            [2, 1],
        ),
        (json!({"kind": "scatter", "x": "id", "y": "v"}), "id 1 6; v -0.05 0.3", [2, 1]),
        (json!({"kind": "line", "x": "k", "y": "v"}), "b 0.2; a 0.1", [3, 1]),
        (
            json!({"kind": "cross_tab", "x": "k", "y": "v"}),
            "-0.05 0 0 0 1; 0.1 1 1 0 0; 0.3 0 1 0 0; none 0 1 0 0; (blank) 1 0 1 0",
            [0, 0],
        ),
    ] {
        let drawn = chart(&client, params.clone()).await;
        assert_eq!(figures(&drawn), expected, "{params}");
        assert_eq!(
            drawn["left_out"],
            json!({"blank": blank, "not_a_number": not_a_number, "beyond_limit": 0})
        );
    }
}

#[tokio::test]
async fn a_chart_is_drawn_to_fit_and_keeps_the_label_of_every_word() {
    let words = ["one", "two", "three", "four", "five", "six"];
    let client = project_with_column(words).await;
    for (asked, drawn) in [(0, 300), (360, 360), (u64::MAX, 1200)] {
        let reply = chart(&client, json!({"kind": "bar", "x": "v", "width": asked})).await;
        let svg = reply["svg"].as_str().unwrap();
        assert!(svg.starts_with(&format!("<svg width=\"{drawn}\"")), "{svg}");
        assert!(words.iter().all(|word| svg.contains(&format!("\n{word}\n"))), "{svg}");
    }
}

#[tokio::test]
async fn a_line_puts_dates_in_order() {
    let client = project_with_column(["2024-10-02", "1969-12-31", "2024-09-30"]).await;
    let drawn = chart(&client, json!({"kind": "line", "x": "v", "y": "id"})).await;
    assert_eq!(figures(&drawn), "1969-12-31 2; 2024-09-30 3; 2024-10-02 1");
}

#[tokio::test]
async fn charts_stay_small_when_every_value_differs() {
    let mut random = fastrand::Rng::with_seed(1);
    let lines: String =
        (0..20_000).map(|row| format!("\nname {row},{},{}", random.f64(), random.f64())).collect();
    let client = Stack::start().await.project().await;
    import(&client, &format!("name,x,y{lines}")).await;
    for (kind, x, most_charted) in [
        ("bar", "name", 30),
        ("bar", "x", 100),
        ("cross_tab", "name", 10),
        ("histogram", "x", 20_000),
        ("scatter", "x", 20_000),
        ("line", "name", 20_000),
    ] {
        let answer = client.call("draw_chart", on_t(json!({"kind": kind, "x": x, "y": "y"}))).await;
        let drawn = answer.ok();
        let charted = drawn["charted"].as_u64().unwrap();
        assert!(
            charted <= most_charted && answer.sent.len() < 25_000,
            "{kind}: {} bytes",
            answer.sent.len()
        );
        assert_eq!(drawn["left_out"]["beyond_limit"], 20_000 - charted);
    }
}

#[tokio::test]
async fn any_numbers_can_be_charted() {
    let sets: [&[f64]; 8] = [
        &[],
        &[0.0],
        &[f64::MIN, f64::MAX],
        &[f64::MAX],
        &[5e-324, 0.0, -5e-324],
        &[1e20, 1.000_000_000_000_000_2e20],
        &[1.0, 1.0 + f64::EPSILON],
        &[-3.0, -3.0],
    ];
    for numbers in sets {
        let client =
            project_with_column(numbers.iter().map(|number| json!(number)).chain([json!(null)]))
                .await;
        for kind in ["bar", "histogram", "scatter", "line", "box"] {
            let drawn = chart(&client, json!({"kind": kind, "x": "v", "y": "v", "trend": kind == "scatter", "measure": if kind == "bar" { "sum" } else { "count" }})).await;
            assert_eq!(drawn["charted"], numbers.len(), "{kind} of {numbers:?}");
            let text = drawn.to_string();
            assert!(
                !text.contains("NaN") && !text.contains("Infinity") && text.len() < 30_000,
                "{text}"
            );
        }
    }
}
